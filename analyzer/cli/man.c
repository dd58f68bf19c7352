// Prints the table of commands and options as the man page.
#include "cli/commands.h"
#include "cli/help.h"
#include "common/settings.h"

// Prints `text` as roff text, with `line_start` before each of its lines.
static void print_lines(const char *line_start, const char *text) {
  g_autoptr(GString) escaped = g_string_new(text);
  g_string_replace(escaped, "\\", "\\e", 0);
  g_string_replace(escaped, "-", "\\-", 0);
  g_auto(GStrv) lines = g_strsplit(escaped->str, "\n", -1);
  for (char **line = lines; *line; line++)
    printf("%s\\&%s\n", line_start, *line);
}

static void print_options(const Command *command) {
  for (const Option *option = OPTIONS; option < OPTIONS + OPTION_COUNT; option++) {
    if (!option_belongs_to(option, command) || option == &OPTIONS[OPTION_HELP])
      continue;
    g_autofree char *flags = help_flags(option);
    g_autofree char *text = help_text(option);
    print_lines(".TP\n.B ", flags);
    print_lines("", text);
  }
}

static void print_command(const Command *command) {
  g_autofree char *usage_start = g_strdup_printf(".br\n.B loopspy %s\n", command->name);
  printf(".SS %s\n%s.\n", command->name, command->summary);
  print_lines(usage_start, command->usage);
  print_lines(".PP\n", command->description);
  print_options(command);
}

static void print_environment(void) {
  puts(".SH ENVIRONMENT\nThese steer a recording, whether LD_PRELOAD or a command starts it.");
  for (const Option *option = OPTIONS; option < OPTIONS + OPTION_COUNT; option++) {
    if (!option->variable)
      continue;
    const char *placeholder = value_placeholder(&option->type);
    printf(".TP\n.B %s=%s\n", option->variable, placeholder ? placeholder : "on|off");
    print_lines("", option->help);
  }
}

int man_main(Arguments *arguments G_GNUC_UNUSED) {
  printf(".TH LOOPSPY 1 \"\" \"loopspy %s\" \"User Commands\"\n.nh\n.ad l\n", LOOPSPY_VERSION);
  printf(".SH NAME\nloopspy \\- %s\n.SH SYNOPSIS\n.nf\n", TAGLINE);
  print_lines("", PRELOAD_EXAMPLE);
  for (const Command *command = COMMANDS; command < COMMANDS + COMMAND_COUNT; command++)
    if (command->summary)
      print_lines("", command->examples);
  puts(".fi\n.SH DESCRIPTION\n"
       "loopspy records every iteration of a program's event loops, with no change to its code, and names the\n"
       "function and the line behind each one that took too long.");
  print_lines(".PP\n", DURATIONS_NOTE);
  puts(".SH COMMANDS");
  for (const Command *command = COMMANDS; command < COMMANDS + COMMAND_COUNT; command++)
    if (command->summary)
      print_command(command);
  print_environment();
  return 0;
}
