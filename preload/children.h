// Keeps the programs that a process starts in the run, and tells the recorder of those that leave it.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// The room, in pointers, that children_prepare needs for this environment.
size_t children_room(char *const *environment);

typedef struct {
  const char *file;
  const char *search_path; // NULL unless the file is looked for in PATH
  char *const *argv;
  bool is_spawned; // in a new process
} Child;

// Returns the environment to start the program with: the given one, or a changed copy in `room`.
char *const *children_prepare(Child child, char *const *environment, char **room);
