// Tells whether a thread is collecting garbage, from the interpreter's state: a stripped one has no symbol for it.
#pragma once

#include "stacks/cpython/gil.h"

// What the last sample of a process has shown.
typedef struct {
  Gil gil; // when no thread but its holder was in a collection
} Collector;

// While the thread stands still. `stack` is its stack memory.
bool thread_is_collecting(Collector *collector, const Heap *heap, uint64_t thread_state, Gil gil, Span stack);
