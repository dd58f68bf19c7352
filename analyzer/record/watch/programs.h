#pragma once

// Looks at a program that is about to start, and records a gap if the library cannot watch it. `flags` are those of
// MESSAGE_PROGRAM.
void programs_inspect(const char *name, int fd, int flags);
