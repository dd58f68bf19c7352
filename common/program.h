#pragma once

#include <stdbool.h>

enum { PROGRAM_NAME_SIZE = 128 };

// "node server.js": the base names of the program and, for an interpreter, its script. No other argument is kept, as
// any may be a secret.
void program_name(char name[PROGRAM_NAME_SIZE], char *const *argv);

// Opens the file that execvp would run: for reading, or with O_PATH if it may only be run. Returns a negative number
// when there is none.
int program_open(const char *file, const char *search_path);
// The same for execveat, whose empty path means the fd itself.
int program_open_at(int folder_fd, const char *path);
// Opens the program that a script's #! line names, and gives its base name. Returns a negative number for other files.
int program_open_interpreter(int fd, char name[PROGRAM_NAME_SIZE]);

typedef enum {
  LINKING_UNKNOWN, // a script, or a file that cannot be read
  LINKING_GLIBC,
  LINKING_STATIC,
  LINKING_MUSL,
  LINKING_OTHER_PROCESSOR,
} Linking;
Linking program_linking(int fd);
// Whether it is set-uid or set-gid to another than the caller.
bool program_changes_ids(int fd);

// Why a program loses the library, when its environment is not the cause. They go with the flags of MESSAGE_PROGRAM.
enum { PROGRAM_CHANGES_IDS = 1 << 8, PROGRAM_CANNOT_READ_LIBRARY = 1 << 9 };

bool program_is_regular_file(const char *path);
