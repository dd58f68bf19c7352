// Makes a new file without harming what is at its path. The file comes locked, and is read-only until it is, so that
// no other writer takes it for the empty one that logrotate leaves.
#pragma once

#include <glib.h>

// Returns an fd for appending, or -1 with errno set. A regular file at the path is moved aside, and anything else there
// is an error.
int create_anew(const char *path, GError **error);
// These two touch no file that is there, and fail with errno alone. The second takes the first free one of run.1.jsonl,
// run.2.jsonl and so on.
int create_only(const char *path);
int create_beside(const char *path);
