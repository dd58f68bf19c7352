#include "cli/help.h"

#include <string.h>

const char TAGLINE[] = "find what blocks an event loop";
const char PRELOAD_EXAMPLE[] = "LD_PRELOAD=libloopspy.so ./server";
const char DURATIONS_NOTE[] = "Durations are written 250us, 100ms, 1.5s or 2m; a bare number is milliseconds. "
                              "A flag without a value is turned off by =off, as in --follow=off.";

enum { PAGE_COLUMNS = 80, HELP_COLUMN = 30 };

char *help_flags(const Option *option) {
  GString *flags = g_string_new(NULL);
  if (option->letter)
    g_string_append_printf(flags, "-%c, ", option->letter);
  g_string_append_printf(flags, "--%s", option->name);
  const char *placeholder = value_placeholder(&option->type);
  if (placeholder)
    g_string_append_printf(flags, " %s", placeholder);
  return g_string_free(flags, false);
}

char *help_text(const Option *option) {
  GString *text = g_string_new(option->help);
  if (option->type.kind == VALUE_FORMAT) {
    g_autofree char *choices = value_choices(&option->type);
    g_string_append_printf(text, " One of %s.", choices);
    g_string_replace(text, "|", ", ", 0);
  }
  if (option->repeats)
    g_string_append(text, " May be repeated.");
  if (option->preset)
    g_string_append_printf(text, " Default: %s.", option->preset);
  if (option->variable)
    g_string_append_printf(text, " Variable: %s.", option->variable);
  return g_string_free(text, false);
}

// The cursor is at `indent`.
static void print_wrapped(FILE *out, const char *text, int indent) {
  g_auto(GStrv) words = g_strsplit(text, " ", -1);
  int column = indent;
  for (char **word = words; *word; word++) {
    if (column > indent && column + 1 + (int)strlen(*word) > PAGE_COLUMNS)
      column = fprintf(out, "\n%*s", indent, "") - 1;
    column += fprintf(out, "%s%s", column > indent ? " " : "", *word);
  }
  fputc('\n', out);
}

static void print_option(FILE *out, const Option *option) {
  g_autofree char *flags = help_flags(option);
  g_autofree char *text = help_text(option);
  int column = fprintf(out, "  %s", flags);
  if (column + 2 > HELP_COLUMN)
    fprintf(out, "\n%*s", HELP_COLUMN, "");
  else
    fprintf(out, "%*s", HELP_COLUMN - column, "");
  print_wrapped(out, text, HELP_COLUMN);
}

static void print_lines(FILE *out, const char *prefix, const char *text) {
  g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
  for (char **line = lines; *line; line++)
    fprintf(out, "%s%s\n", prefix, *line);
}

void help_command(FILE *out, const Command *command) {
  fputs("Examples:\n", out);
  print_lines(out, "  ", command->examples);
  g_autofree char *prefix = g_strdup_printf("  loopspy %s ", command->name);
  fputs("\nUsage:\n", out);
  print_lines(out, prefix, command->usage);
  g_autofree char *description = g_strdup_printf("%s. %s", command->summary, command->description);
  g_auto(GStrv) paragraphs = g_strsplit(description, "\n", -1);
  for (char **paragraph = paragraphs; *paragraph; paragraph++) {
    fputc('\n', out);
    print_wrapped(out, *paragraph, 0);
  }
  fputs("\nOptions:\n", out);
  bool takes_duration = false;
  for (const Option *option = OPTIONS; option < OPTIONS + OPTION_COUNT; option++) {
    if (option_belongs_to(option, command)) {
      print_option(out, option);
      takes_duration |= option->type.kind == VALUE_DURATION;
    }
  }
  if (takes_duration) {
    fputc('\n', out);
    print_wrapped(out, DURATIONS_NOTE, 0);
  }
}

void help_overview(FILE *out) {
  fprintf(out, "loopspy: %s\n\nExamples:\n  %s\n", TAGLINE, PRELOAD_EXAMPLE);
  for (const Command *command = COMMANDS; command < COMMANDS + COMMAND_COUNT; command++)
    if (command->summary)
      fprintf(out, "  %.*s\n", (int)strcspn(command->examples, "\n"), command->examples);
  fputs("\nCommands:\n", out);
  for (const Command *command = COMMANDS; command < COMMANDS + COMMAND_COUNT; command++)
    if (command->summary)
      fprintf(out, "  %-8s%s\n", command->name, command->summary);
  fputs("\nloopspy COMMAND --help lists a command's options; those of run name the\n"
        "variables that steer LD_PRELOAD. loopspy --version prints the version.\n",
        out);
}
