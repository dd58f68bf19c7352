// Node numbers each timer, immediate, tick and I/O request, whether or not async hooks are on, and keeps the number of
// the one that runs. Promise reactions get none, but V8 counts those that have finished. Unlike the address of the
// callback's object, neither changes when the collector runs.
#include "stacks/v8/callback.h"

enum { MAP_NATIVE_CONTEXT = 32, CONTEXT_EMBEDDER_DATA = 48, ENVIRONMENT_INDEX = 32 };
enum { QUEUE_FINISHED = 40, QUEUE_NEXT = 48, QUEUE_PREVIOUS = 56 };
enum { SEARCHED_BYTES = 2048, ASYNC_ID_FIELDS = 4 };
enum { HANDLE_LOOP = 8, HANDLE_TYPE = 16, TIMER_TYPE = 13, TIMER_BYTES = 152, LOOP_TIME = 544 }; // libuv 1's ABI

static V8Value native_context_of(const V8Heap *heap, V8Value context) {
  return v8_type(heap, &context) == V8_NO_TYPE ? 0 : v8_field(heap, v8_field(heap, context, 0), MAP_NATIVE_CONTEXT);
}

static uint64_t environment_of(const V8Heap *heap, V8Value native_context) {
  return v8_element(heap, v8_field(heap, native_context, CONTEXT_EMBEDDER_DATA), ENVIRONMENT_INDEX);
}

// The id is the first of four doubles in the Environment's first AliasedBuffer of that length.
static uint64_t find_async_id(const V8Heap *heap, const V8Isolate *isolate, V8Value native_context) {
  struct {
    uint64_t isolate, count, byte_offset, data;
  } buffer;
  uint64_t environment = environment_of(heap, native_context);
  for (uint64_t at = 0; at < SEARCHED_BYTES && capture_read(heap->capture, environment + at, &buffer, sizeof buffer);
       at += V8_WORD)
    if (buffer.isolate == isolate->address && buffer.count == ASYNC_ID_FIELDS && buffer.byte_offset == 0)
      return buffer.data;
  return 0;
}

// The pointer to the queue follows the context's slots. Queues form a ring, which shows that it is one.
static uint64_t find_microtask_count(const V8Heap *heap, V8Value native_context) {
  int64_t slots = v8_smi(v8_field(heap, native_context, V8_ARRAY_LENGTH));
  uint64_t queue = v8_field(heap, native_context, V8_ARRAY_DATA + slots * V8_WORD);
  uint64_t next = queue ? capture_word(heap->capture, queue + QUEUE_NEXT) : 0;
  return next && capture_word(heap->capture, next + QUEUE_PREVIOUS) == queue ? queue + QUEUE_FINISHED : 0;
}

uint64_t v8_callback_identity(const V8Heap *heap, V8Isolate *isolate, V8Value context, bool in_microtask) {
  V8Value native_context = native_context_of(heap, context);
  if (!native_context)
    return 0;
  if (in_microtask) {
    isolate->microtask_count = find_microtask_count(heap, native_context);
    // Small numbers, which no async id is as the bits of a double.
    return isolate->microtask_count ? capture_word(heap->capture, isolate->microtask_count) + 1 : 0;
  }
  isolate->async_id = find_async_id(heap, isolate, native_context);
  return isolate->async_id ? capture_word(heap->capture, isolate->async_id) : 0;
}

// The Environment holds the one libuv timer behind all of Node's, and after it another handle of the same loop.
static uint64_t find_loop_clock(const V8Heap *heap, uint64_t environment) {
  for (uint64_t at = environment; environment && at < environment + SEARCHED_BYTES; at += V8_WORD) {
    if ((uint32_t)capture_word(heap->capture, at + HANDLE_TYPE) != TIMER_TYPE)
      continue;
    uint64_t loop = capture_word(heap->capture, at + HANDLE_LOOP);
    if (loop && loop == capture_word(heap->capture, at + TIMER_BYTES + HANDLE_LOOP))
      return loop + LOOP_TIME;
  }
  return 0;
}

uint32_t v8_timer_stamp(const V8Heap *heap, V8Isolate *isolate, V8Value context) {
  uint64_t clock = find_loop_clock(heap, environment_of(heap, native_context_of(heap, context)));
  if (!clock)
    return 0;
  isolate->loop_clock = clock;
  return (uint16_t)capture_word(heap->capture, clock) + 1; // short, as only a change matters
}
