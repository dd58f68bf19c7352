// Makes a new file without harming what is at its path.
#pragma once

#include <glib.h>

// Returns an fd for writing, or -1. A regular file at the path is moved aside, and anything else there is an error.
int create_anew(const char *path, GError **error);
