#pragma once

#include <stdbool.h>

enum { PROGRAM_NAME_SIZE = 128 };

// "node server.js": the base names of the program and, for an interpreter, its script. No other argument is kept, as
// any may be a secret.
void program_name(char name[PROGRAM_NAME_SIZE], char *const *argv);

// Opens, for reading, the file that execvp would run. Returns a negative number when there is none that can be read.
int program_open(const char *file, const char *search_path);

bool program_is_regular_file(const char *path);
