// What the path of a Python file says about it.
#pragma once

#include "recording/stack.h"

// `root_file` is that of the thread's outermost frame, or NULL.
Origin python_origin(const char *file, const char *root_file);

// The module by which a file's functions are known, or NULL for a file of the user's: "urllib.request". Private parts
// are left out (pathlib/_local.py is "pathlib"), and so is all but an installed package's name (requests/api.py is
// "requests"). The caller frees both results.
char *python_module(const char *file);
// "requests.get"; the bare name for a function of the user's.
char *python_public_name(const char *file, const char *function);

bool python_is_standard(const char *file);
bool python_is_installed(const char *file);
