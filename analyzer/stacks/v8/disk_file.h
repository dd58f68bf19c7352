// A script or a source map as it lies on disk now, which may not be as the process read it.
#pragma once

#include "stacks/target.h"
#include "stacks/v8/source.h"

typedef struct {
  char *bytes;
  size_t size;
  int64_t modified_us; // as its writer set it
  int64_t changed_us;  // when it was last written, touched or moved
  bool is_new;         // it or a folder above it changed after the program started
} DiskFile;

// NULL unless the path is absolute, and its file can be read, is not empty and is not too large.
DiskFile *disk_file_read(Target *target, const char *path);
void disk_file_free(DiskFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DiskFile, disk_file_free)

// Without a byte order mark, unless `keeps_mark`.
V8Source *disk_file_source(const DiskFile *file, bool keeps_mark);
