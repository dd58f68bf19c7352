// What the reader knows of each thread's isolate, and what the isolate says of the thread.
#pragma once

#include "stacks/v8/heap.h"

typedef struct {
  uint64_t address;
  uint64_t self;          // where its ThreadLocalTop points back to it
  uint64_t builtin_table; // of entry points
  Span builtins;          // their code, of which an isolate may have a copy of its own
  Span shared_builtins;   // the same code where the objects that all isolates share point to it
  // Where the last sample found the counters that tell callbacks apart, so that the next can copy them.
  uint64_t async_id;
  uint64_t microtask_count;
  uint64_t loop_clock;
  V8Value last_task; // stacks/v8/task.h
  uint32_t task_count;
} V8Isolate;

enum { V8_MAX_ISOLATES = 64 };

typedef struct {
  V8Isolate known[V8_MAX_ISOLATES];
  unsigned added;
  gint unknown_layout; // atomic: an isolate was ready, but unlike its version's row
} V8Isolates;

// Adds the fields of the thread's isolate to the capture, if the isolate is known.
void v8_isolate_copy(V8Isolates *isolates, const V8Heap *heap);
// NULL unless the thread has an isolate that is ready to run JavaScript.
V8Isolate *v8_isolate_find(V8Isolates *isolates, const V8Heap *heap);

static inline bool v8_isolate_has_builtin(const V8Isolate *isolate, uint64_t pc) {
  return span_holds(isolate->builtins, pc) || span_holds(isolate->shared_builtins, pc);
}

// Values of V8's StateTag.
enum { V8_STATE_GC = 1, V8_STATE_ATOMICS_WAIT = 7 };
uint32_t v8_isolate_state(const V8Heap *heap, const V8Isolate *isolate);
