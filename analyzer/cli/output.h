// The files that a command is asked to write.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

// Refuses a path that holds a recording or one of `inputs`, which ends with NULL and may be NULL.
bool output_may_replace(const char *path, const char *const *inputs, GError **error);

// NULL and "-" are standard output. Makes missing folders.
FILE *output_open(const char *path, GError **error);

// Fails if any write to the stream did.
bool output_close(FILE *out, const char *path, GError **error);
