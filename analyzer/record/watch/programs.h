#pragma once

#include <stdbool.h>

// Looks at a program that is about to start, and records a gap if the library cannot watch it. `flags` are those of
// MESSAGE_PROGRAM; `fd` is negative for a program whose file was not found.
void programs_inspect(const char *name, int fd, int flags);

// Whether programs_inspect can tell from the file that the program waits without glibc, and so has said it already.
bool programs_is_known_to_avoid_libc(int fd);
