// What the command says on stderr, and the errors that it makes itself.
#pragma once

#include <glib.h>
#include <stdbool.h>

// "loopspy: " and one line, in which control characters are harmless.
char *message_line(const char *format, ...) G_GNUC_PRINTF(1, 2);

// The line that a run ends with.
char *next_step_line(const char *recording);
// For a recording in several files; the list ends with NULL.
char *next_step_line_for(const char *const *files);

// Prints a message_line.
void say(const char *format, ...) G_GNUC_PRINTF(1, 2);

// Says the error. Returns EXIT_TROUBLE.
int give_up(const GError *error);

// Sets the error. Returns false.
bool refuse(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
