// The chain is the one that V8 follows for an async stack trace: a function's promise has a reaction, whose handler's
// context holds the function that awaits it, or a promise that it settles in turn.
#include "stacks/v8/task.h"

enum { ASYNC_FUNCTION = 24, ASYNC_PROMISE = 80, PROMISE_REACTIONS = 24, PROMISE_FLAGS = 32, CAPABILITY_PROMISE = 8 };
enum { PROMISE_STATUS_MASK = 3, REACTION_WORDS = 5, CONTEXT_OWN_SLOT = 2, MOST_LINKS = 64 };

// An await keeps its function there, a resolving function its promise, and Promise.all a capability one further on.
static V8Value settled_by(const V8Heap *heap, V8Value context) {
  V8Value own = v8_element(heap, context, CONTEXT_OWN_SLOT);
  int type = v8_type(heap, &own);
  if (type == heap->layout->type.async_function || type == heap->layout->type.promise)
    return own;
  V8Value capability = v8_as(heap, v8_element(heap, context, CONTEXT_OWN_SLOT + 1), heap->layout->type.capability);
  return v8_field(heap, capability, CAPABILITY_PROMISE);
}

// Versions order a reaction's fields differently, but in all of them the handlers come before the derived promise.
static V8Value awaiter_of(const V8Heap *heap, V8Value promise) {
  V8Value reaction = v8_as(heap, v8_field(heap, promise, PROMISE_REACTIONS), heap->layout->type.reaction);
  for (int64_t word = 1; reaction && word <= REACTION_WORDS; word++) {
    V8Value field = v8_field(heap, reaction, word * V8_WORD);
    V8Value next = v8_shared_of(heap, field)
                       ? settled_by(heap, v8_field(heap, field, heap->layout->version->function_shared + V8_WORD))
                       : v8_as(heap, field, heap->layout->type.promise);
    if (next)
      return next;
  }
  return 0;
}

static Origin origin_of(V8Sites *sites, const V8Heap *heap, V8Value async_function) {
  V8Value shared = v8_shared_of(heap, v8_field(heap, async_function, ASYNC_FUNCTION));
  const GArray *frames = shared ? v8_sites_get(sites, heap, &(V8Site){V8_SITE_FUNCTION, .shared = shared}) : NULL;
  return frames && frames->len ? g_array_index(frames, RuntimeFrame, 0).frame.origin : ORIGIN_RUNTIME;
}

static V8Value find_task(V8Sites *sites, const V8Heap *heap, V8Value link) {
  V8Value task = 0;
  for (int count = 0; link && count < MOST_LINKS; count++) {
    if (v8_type(heap, &link) == heap->layout->type.async_function) {
      Origin origin = origin_of(sites, heap, link);
      // Beyond node:test's own functions lies the test that awaits this one.
      if (origin == ORIGIN_RUNTIME)
        break;
      task = origin == ORIGIN_USER ? link : task;
      link = v8_field(heap, link, ASYNC_PROMISE);
    }
    // The thread has run on since the sample, and a promise that has been settled has lost its reactions.
    V8Value promise = v8_as(heap, link, heap->layout->type.promise);
    if (!promise || v8_smi(v8_field(heap, promise, PROMISE_FLAGS)) & PROMISE_STATUS_MASK)
      return 0;
    link = awaiter_of(heap, promise);
  }
  return task;
}

uint32_t v8_task_identity(V8Sites *sites, const V8Heap *heap, V8Isolate *isolate, V8Value context) {
  V8Value resumed = v8_as(heap, v8_element(heap, context, CONTEXT_OWN_SLOT), heap->layout->type.async_function);
  V8Value task = find_task(sites, heap, resumed);
  if (!task)
    return 0;
  // If the collector has moved the last one, its old place says where to.
  if (task != isolate->last_task && task != v8_as(heap, isolate->last_task, heap->layout->type.async_function))
    isolate->task_count++;
  isolate->last_task = task;
  return isolate->task_count;
}
