#include "cli/messages.h"

#include <stdio.h>

#include "cli/commands.h"
#include "reports/wording.h"

static char *line_of(const char *format, va_list values) {
  g_autofree char *text = g_strdup_vprintf(format, values);
  g_autofree char *safe = terminal_safe(text);
  return g_strconcat("loopspy: ", safe, "\n", NULL);
}

char *message_line(const char *format, ...) {
  va_list values;
  va_start(values, format);
  char *line = line_of(format, values);
  va_end(values);
  return line;
}

void say(const char *format, ...) {
  va_list values;
  va_start(values, format);
  g_autofree char *line = line_of(format, values);
  va_end(values);
  fputs(line, stderr);
}

int give_up(const GError *error) {
  say("%s", error->message);
  return EXIT_TROUBLE;
}

bool refuse(GError **error, const char *format, ...) {
  va_list values;
  va_start(values, format);
  g_propagate_error(error, g_error_new_valist(G_OPTION_ERROR, G_OPTION_ERROR_FAILED, format, values));
  va_end(values);
  return false;
}

static char *shell_word(const char *text) {
  return g_regex_match_simple("^[\\w./@:+,=-]+\\z", text, G_REGEX_RAW, 0) ? g_strdup(text) : g_shell_quote(text);
}

char *next_step_line_for(const char *const *files) {
  g_autoptr(GString) words = g_string_new(NULL);
  for (; *files; files++) {
    g_autofree char *word = shell_word(*files);
    g_string_append_printf(words, " %s", word);
  }
  return message_line("to see the whole recording, type: loopspy report%s", words->str);
}

char *next_step_line(const char *recording) {
  return next_step_line_for((const char *[]){recording, NULL});
}
