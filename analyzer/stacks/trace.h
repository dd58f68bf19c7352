// From a thread that stands still to one named stack, native and runtime frames in their true order.
#pragma once

#include "stacks/answer.h"
#include "stacks/runtime.h"

// Reads the stacks of one process. Counted, as traces refer to it.
typedef struct Tracer Tracer;

// Finds out which runtime the process runs, in a few milliseconds at most.
Tracer *tracer_new(Target *target);
Tracer *tracer_ref(Tracer *tracer);
void tracer_unref(Tracer *tracer);
const RuntimeReader *tracer_runtime(const Tracer *tracer); // NULL for a native program
const char *tracer_trouble(const Tracer *tracer);          // see RuntimeReader.trouble

typedef struct Trace Trace;

// Step 1, while the thread stands still. Returns NULL, with errno, when the process cannot be read.
Trace *trace_copy(Tracer *tracer, const Registers *registers, bool after_call, uint64_t stack_top,
                  const RuntimeHints *hints);
// Step 2, straight after, on the same thread. From here on the process is not needed.
void trace_decode(Trace *trace);

typedef struct {
  const Stack *stack;         // a new reference. Holds no frame of libloopspy.so; of a very deep stack, holds both ends
  bool reaches_root;          // false when the unwinding stopped early
  uint64_t callback;          // see RuntimeStack.callback
  uint32_t task, timer_stamp; // see Sample
  Description description;
} NamedTrace;

bool trace_is_helper(const Trace *trace);   // see RuntimeStack.is_helper
bool trace_may_be_bare(const Trace *trace); // see RuntimeStack.may_be_bare
// A hooked call has no frame, so it is told apart. The name must last until trace_name returns.
void trace_note_call(Trace *trace, const char *name);
// Step 3, on one other thread: the slow part, which loads symbols and debug information as it needs them.
NamedTrace trace_name(Trace *trace);
// Stays the same for as long as the native frame is in one call, and most likely differs in its next. 0 when not known.
uint64_t trace_identify_call(const Trace *trace, const Frame *caller);
// Whether a native thread that has the sample's stack can come to the wait again. On the thread of step 3.
Answer trace_leads_back(const Trace *wait, const Stack *sample);
void trace_free(Trace *trace);
