// Whether a program that cannot be watched may have an event loop, or start a program that has one. Most children, such
// as a compiler or git, have none to miss.
#pragma once

#include <stdbool.h>

// `flags` are those of MESSAGE_PROGRAM.
bool program_may_hide_a_loop(const char *name, int fd, int flags);
