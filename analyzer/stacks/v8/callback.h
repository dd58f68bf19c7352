// Tells one callback of Node's loop from the next.
#pragma once

#include "stacks/v8/isolate.h"

// `context` is that of any function on the stack. Returns 0 between callbacks, and when Node's counters are not found.
uint64_t v8_callback_identity(const V8Heap *heap, V8Isolate *isolate, V8Value context, bool in_microtask);

// Sample.timer_stamp, from libuv's clock: within an iteration, only the start of a timer makes Node set it.
uint32_t v8_timer_stamp(const V8Heap *heap, V8Isolate *isolate, V8Value context);
