// From the names that scripts and source maps give to the paths that reports show.
#pragma once

#include "recording/stack.h"

// A file: URL becomes its path. A data: URL, which holds source, and the query of any URL are left out.
char *v8_path_of_url(const char *url);
// What a relative URL in the file `base` refers to.
char *v8_path_resolve(const char *base, const char *url);
Origin v8_path_origin(const char *path);
// Whether it is a test runner's file, or is named as tests are.
bool v8_path_is_of_tests(const char *path);
