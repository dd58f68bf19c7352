// The lines of /proc/PID/maps.
#pragma once

#include "stacks/target.h"

typedef struct {
  Span span;
  uint64_t file_offset;
  uint64_t inode;
  const char *path; // NULL when anonymous; "[vdso]" and the like are paths. Without " (deleted)"
  bool executable;
  bool deleted;
  // Where the run of mappings of this file begins, if it begins with the file's headers. Otherwise 0: V8 maps a part
  // of its own code a second time.
  uint64_t image_start;
} Region;

typedef struct {
  GArray *regions; // by address
  char *text;      // which holds the paths
} Maps;

// Takes the text.
Maps maps_parse(char *text);
void maps_clear(Maps *maps);

// NULL when no region holds the address.
const Region *maps_find(const Maps *maps, uint64_t address);

// Removes the kernel's mark from the path of a deleted file. Returns whether it had one.
bool path_strip_deleted(char *path);
