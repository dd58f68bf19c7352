// Finds the programs that a shell's text, or a wrapper such as env or timeout, would run. It knows little of the
// shell's grammar, and errs toward taking a word for a program.
#pragma once

#include <stdbool.h>

// The word has lost its quotes, and has not been expanded.
typedef void ShellVisit(void *context, const char *program);

void shell_visit_text(const char *text, ShellVisit *visit, void *context);

// Whether the program does nothing but run one that its arguments name.
bool shell_is_wrapper(const char *name);
// Whether a word before a command's program is something else: a keyword, a wrapper, an option, a number or a setting.
bool shell_is_prefix(const char *word);
bool shell_is_shell(const char *name);
