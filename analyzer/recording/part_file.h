// The file that a run is being written to. When that is moved, emptied or deleted, a new one at the path takes over.
// The functions that return an int give 0 or an errno.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct PartFile PartFile;

// Leaves it to the first part_file_follow to make the file.
PartFile *part_file_new(const char *path);
// A disk without room for the file is no error: appending fails until there is.
PartFile *part_file_open(const char *path, GError **error);
void part_file_close(PartFile *file);

typedef enum {
  PART_KEPT,
  PART_MOVED,   // it has all that was appended before the previous call
  PART_COPIED,  // it was emptied, or appended to after a move: a copy of it may lack the last seconds
  PART_DELETED, // the same holds, if there is a copy at all
} PartChange;

// Says what has become of the file since the previous call. After a change, the file is a new and empty one.
PartChange part_file_follow(PartFile *file, bool may_make_folder);

uint64_t part_file_size(const PartFile *file);
// A full disk still takes a line or two, in the file's last block. This finds out whether it takes more.
int part_file_try_room(PartFile *file);
// A failure may leave some of the text in the file. Cut it off.
int part_file_append(PartFile *file, const GString *text);
void part_file_cut(PartFile *file, uint64_t size);

// Replaces all from `start` on by a text that is no longer, and needs no room on most file systems. After a failure
// the file ends at `start`.
int part_file_replace_end(PartFile *file, uint64_t start, const GString *text);

// Readers wait while it is locked. Returns false when one is reading now.
bool part_file_lock(PartFile *file);
void part_file_unlock(PartFile *file);
