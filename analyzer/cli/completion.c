// Prints the table of commands and options as a bash completion script. Where it offers nothing, bash offers files.
#include <stdio.h>

#include "cli/commands.h"

static void print_value_case(const Option *option) {
  g_autofree char *choices = value_choices(&option->type);
  printf("    --%s", option->name);
  if (option->letter)
    printf(" | -%c", option->letter);
  if (choices)
    printf(") words='%s' ;;\n", g_strdelimit(choices, "|", ' '));
  else if (option->type.kind == VALUE_FOLDER)
    puts(") mapfile -t COMPREPLY < <(compgen -d -- \"$current\") ;;");
  else
    puts(") ;;");
}

static void print_command_case(const Command *command) {
  printf("  %s)\n    case $previous in\n", command->name);
  g_autoptr(GString) flags = g_string_new(NULL);
  for (const Option *option = OPTIONS; option < OPTIONS + OPTION_COUNT; option++) {
    if (!option_belongs_to(option, command))
      continue;
    g_string_append_printf(flags, " --%s", option->name);
    if (option->type.kind != VALUE_SWITCH)
      print_value_case(option);
  }
  printf("    *) [[ $current == -* ]] && words='%s' ;;\n    esac\n    ;;\n", flags->str);
}

int completion_main(Arguments *arguments G_GNUC_UNUSED) {
  puts("# shellcheck shell=bash\n"
       "_loopspy() {\n"
       "  local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} words='' word\n"
       "  COMPREPLY=()\n"
       "  if [[ $previous == -- ]]; then\n"
       "    mapfile -t COMPREPLY < <(compgen -c -- \"$current\")\n"
       "  fi\n"
       "  for word in \"${COMP_WORDS[@]:0:COMP_CWORD}\"; do\n"
       "    [[ $word == -- ]] && return\n"
       "  done\n"
       "  case ${COMP_WORDS[1]} in");
  g_autoptr(GString) names = g_string_new("--help --version");
  for (const Command *command = COMMANDS; command < COMMANDS + COMMAND_COUNT; command++) {
    if (command->summary) {
      print_command_case(command);
      g_string_append_printf(names, " %s", command->name);
    }
  }
  printf("  esac\n"
         "  ((COMP_CWORD == 1)) && words='%s'\n"
         "  [[ -z $words ]] || mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$current\")\n"
         "}\n"
         "complete -o default -F _loopspy loopspy\n",
         names->str);
  return 0;
}
