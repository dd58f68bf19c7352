// Keeps the programs that a process starts in the run, and tells the recorder of those that leave it.
#pragma once

#include <stddef.h>

// The room, in pointers, that children_prepare needs for this environment.
size_t children_room(char *const *environment);

// Returns the environment to start the program with: the given one, or a changed copy in `room`.
// `search_path` is NULL unless the program is looked for in PATH.
char *const *children_prepare(const char *file, const char *search_path, char *const *argv, char *const *environment,
                              char **room);
