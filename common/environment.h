// Reads and builds environments without getenv and setenv, which shells replace and a vfork child cannot call.
#pragma once

#include <stddef.h>

#define PRELOAD_VARIABLE "LD_PRELOAD"
#define LIBRARY_NAME "libloopspy.so"
#define COMMAND_NAME "loopspy"

// An environment may be NULL, which is empty.
const char *environment_get(char *const *environment, const char *name);
size_t environment_length(char *const *environment);

// Copies the environment with each of the changes, "NAME=value" to set and "NAME" to remove, which end with NULL.
// The result needs room for both lists and a NULL.
void environment_change(char **result, char *const *environment, char *const *changes);
