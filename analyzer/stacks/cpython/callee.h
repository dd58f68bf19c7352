// Names the C function that a frame is calling. A stripped interpreter has no symbol for it, and no symbol would say
// "time.sleep".
#pragma once

#include "stacks/cpython/chain.h"

typedef struct {
  const char *name; // interned: "time.sleep", "re.Pattern.match", "_thread.lock.__enter__"
  uint64_t entry;   // the address of its machine code; 0 when not known
} CFunction;

// Returns false when the frame is not in a call of a C function, or when that cannot be told.
bool callee_read(const Heap *heap, const ChainLink *link, CFunction *function);
// Returns false when the object is no function or method written in C.
bool c_function_read(const Heap *heap, uint64_t object, CFunction *function);
// The frame's value stack, all of its slots.
Span callee_candidates(const Heap *heap, const ChainLink *link);
// The slot that the frame's current call works on, or -1.
int32_t callee_slot(const Heap *heap, const ChainLink *link);
