// Turns a thread's chain into frames, and notes what `describe` needs to know beside them.
#pragma once

#include "stacks/cpython/callee.h"
#include "stacks/cpython/gil.h"
#include "stacks/runtime.h"

// RuntimeStack.notes.
typedef union {
  uint64_t word;
  struct {
    GQuark callee; // the C function that the innermost frame is calling, or 0
    bool callee_is_installed;
    bool is_collecting : 1;
    bool lacks_gil : 1; // another thread holds it, or has only just given it up
    bool reaches_root;
    bool is_in_task; // a coroutine is on the stack
  };
} Notes;

// What changes as soon as the thread moves on.
typedef struct {
  GArray *links; // of ChainLink
  bool reaches_root;
  bool is_collecting;
  Gil gil;
  uint64_t context; // the current contextvars.Context
} Moment;

Moment *moment_read(const Heap *heap, uint64_t thread_state);
void moment_free(Moment *moment);

// Fills in the stack's frames and callback, and returns whether one of them is a coroutine's. A frame whose code cannot
// be read is named "?", and is never a culprit.
bool frames_read(const Heap *heap, const Moment *moment, RuntimeStack *stack);

// The RuntimeFrames of another thread, which runs on meanwhile. NULL when they cannot be read.
GArray *frames_of_thread(const Heap *heap, uint64_t thread_state);
