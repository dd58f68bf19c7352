// Source lines and inlined calls, from a binary's DWARF. For one thread at a time.
#pragma once

#include "stacks/native/binary.h"

typedef struct Lines Lines;

// Opens the file with this build id, which the debug information says lies at `path`. Returns NULL when it cannot.
typedef struct {
  Binary *(*open)(const char *build_id, const char *path, void *context);
  void *context;
} SharedDebugFinder;

// NULL when the binary has no DWARF that can be read. The binary must outlive it.
Lines *lines_open(const Binary *binary, SharedDebugFinder finder);
void lines_close(Lines *lines);
// Whether the file that it shares with other binaries has been rewritten.
bool lines_shared_is_rewritten(const Lines *lines);

// Text that is not known is NULL.
typedef struct {
  char *function;
  char *file;
  uint32_t line;
} SourcePlace;

// Returns SourcePlaces, innermost first: all but the last are inlined. Empty when the address is not described.
// Accepts NULL.
GArray *lines_find(Lines *lines, uint64_t address);
