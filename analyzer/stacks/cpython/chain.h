// A thread's chain of Python frames, and where each lies among the native ones.
#pragma once

#include "stacks/cpython/objects.h"

typedef struct {
  uint64_t address;
  uint64_t code;
  int64_t index;          // of the current instruction, in code units; negative before the first
  uint64_t stack_address; // in the native frame of the evaluation loop that runs it
} ChainLink;

// Of a deeper chain, this many links are kept at each end.
enum { CHAIN_END_LINKS = 256 };

// Appends ChainLinks, innermost first, without looking at their code objects. Returns whether it reached the root.
bool chain_read(const Heap *heap, uint64_t thread_state, GArray *links);

// A local variable, by its position.
uint64_t link_local(const Heap *heap, const ChainLink *link, uint64_t position);
