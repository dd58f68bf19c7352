// Keeps the programs that a process starts in the run, and tells the recorder of those that leave it.
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef char *const *Words;

typedef struct {
  const char *file;
  const char *search_path; // NULL unless the file is looked for in PATH
  int folder_fd;           // as execveat's
  char *const *argv;
  char *const *environment;
  bool is_spawned;            // in a new process
  bool has_fixed_environment; // libc takes it from environ
} Child;

// What must change in a child's environment.
typedef struct {
  char *changes[4]; // for environment_change
  bool drops_library;
  bool is_announced; // false when the file was not found
  bool is_silent;    // a message could kill the process
  int flags;         // of MESSAGE_PROGRAM
  size_t room;       // in pointers, for children_environment
} ChildPlan;

// Where execvp and posix_spawnp look.
const char *children_search_path(void);

// Tells the recorder of a program that is about to start.
ChildPlan children_announce(const Child *child);
// Returns the environment to start the program with: its own, or a changed copy in `room`.
char *const *children_environment(const Child *child, const ChildPlan *plan, char **room);
// Tells the recorder of a child that posix_spawn has started. `pid` is 0 when it is not known.
void children_note_spawn(const Child *child, const ChildPlan *plan, int pid);

// For system, popen and wordexp, which start a shell without passing a hook.
void children_announce_command(const char *command);
