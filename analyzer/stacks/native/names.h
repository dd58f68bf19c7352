// All that a binary and its debug file say of an address. For one thread at a time.
#pragma once

#include "recording/stack.h"
#include "stacks/native/lines.h"

typedef struct Names Names;

// Takes `debug`, which may be NULL. The binary must outlive the result. Loads nothing yet.
Names *names_new(const Binary *binary, Binary *debug);
void names_free(Names *names);

// A debug file that was written to has to be found again. What it has named so far is kept.
bool names_debug_is_rewritten(const Names *names);
void names_replace_debug(Names *names, Binary *debug);

// How far to go for lines. Compressed DWARF has to be inflated whole, and stays in memory.
typedef struct {
  bool wanted;
  uint64_t max_inflated_size;
  SharedDebugFinder finder;
} LinesPolicy;

// `place` has the module, the build id, the offsets and the module's origin. Returns the frames there, innermost
// first: the inlined ones, then the function's own. They are remembered, and last as long as `names`.
const Stack *names_find(Names *names, const Frame *place, const LinesPolicy *policy);
