// Whose code a native frame is.
#pragma once

#include "recording/stack.h"

// `program` is the path of the process's executable, or NULL.
Origin origin_of_module(const char *path, const char *program);

// Code that was compiled into a module can be another's: a crate, a template of the standard library. Either text may
// be NULL.
Origin origin_of_code(Origin module, const char *function, const char *file);
