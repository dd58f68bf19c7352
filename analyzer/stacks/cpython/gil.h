// The state of the global interpreter lock.
#pragma once

#include "stacks/cpython/objects.h"

typedef struct {
  uint64_t last_holder; // a thread state; 0 when it cannot be read
  bool is_locked;
  uint64_t switches; // how often it has passed from one thread to another
} Gil;

// That of the thread's interpreter.
Gil gil_read(const Heap *heap, uint64_t thread_state);
bool thread_holds_gil(const Heap *heap, uint64_t thread_state);
