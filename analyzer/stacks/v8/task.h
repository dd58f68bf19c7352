// Follows the awaits that lead to the running async function. Its outermost caller in the user's code is the task:
// one test, or one request's handler, however many microtasks it takes.
#pragma once

#include "stacks/v8/isolate.h"
#include "stacks/v8/sites.h"

// `context` is that of the builtin that resumed the function. Returns a number that stays the same from one sample of
// a task to the next, and differs in another. 0 when it is not known.
uint32_t v8_task_identity(V8Sites *sites, const V8Heap *heap, V8Isolate *isolate, V8Value context);
