#include "stacks/v8/isolate.h"

#include "common/arch.h"
#include "stacks/v8/code.h"

enum { STACK_GUARD_SELF = 8, ROOT_REGISTER_BIAS = 128, MAX_SELF_SHIFT_WORDS = 24 };
// The table of builtins is the one long rising run of code addresses in the isolate.
enum { SEARCHED_BYTES = 48 << 10, MIN_BUILTINS = 1000, MAX_BUILTIN_BYTES = 1 << 20, LAST_BUILTIN_BYTES = 128 };

static bool is_isolate(const V8Heap *heap, uint64_t address) {
  return address && capture_word(heap->capture, address + STACK_GUARD_SELF) == address;
}

static V8Isolate *recall(V8Isolates *isolates, uint64_t address) {
  for (int i = 0; address && i < V8_MAX_ISOLATES; i++)
    if (isolates->known[i].address == address)
      return &isolates->known[i];
  return NULL;
}

static bool is_next_builtin(uint64_t before, uint64_t entry) {
  return entry > before && entry - before < MAX_BUILTIN_BYTES && entry % V8_WORD == 0;
}

// A new isolate may be filling the table as it is read. The whole one is followed by the table of their Code objects.
static bool find_builtins(const V8Heap *heap, V8Isolate *isolate) {
  g_auto(V8Bytes) bytes = v8_bytes_at(heap, isolate->address, SEARCHED_BYTES);
  const uint64_t *words = (const uint64_t *)bytes.data;
  size_t first = 0;
  for (size_t i = 1; i < bytes.size / V8_WORD; i++) {
    if (is_next_builtin(words[i - 1], words[i]))
      continue;
    if (i - first >= MIN_BUILTINS) {
      isolate->builtin_table = isolate->address + first * V8_WORD;
      isolate->builtins = (Span){words[first], words[i - 1] - words[first] + LAST_BUILTIN_BYTES};
      V8Code code;
      if (heap->layout->version->code.start && v8_code_read(heap, words[i], &code))
        isolate->shared_builtins = (Span){code.instructions.address, isolate->builtins.size};
      return v8_is_pointer(words[i]) &&
             !is_next_builtin(capture_word(heap->capture, isolate->builtin_table - V8_WORD), words[first]);
    }
    first = i;
  }
  return false;
}

static bool find_self(const V8Heap *heap, V8Isolate *isolate) {
  uint64_t expected = isolate->address + heap->layout->version->isolate.self;
  for (uint64_t shift = 0; shift <= (uint64_t)MAX_SELF_SHIFT_WORDS * V8_WORD; shift += V8_WORD) {
    isolate->self = expected + shift;
    if (capture_word(heap->capture, isolate->self) != isolate->address)
      isolate->self = expected - shift;
    if (capture_word(heap->capture, isolate->self) == isolate->address)
      return true;
  }
  return false;
}

// A new worker's isolate can take the address of one that has ended.
static bool is_current(const V8Heap *heap, const V8Isolate *isolate) {
  return capture_word(heap->capture, isolate->self) == isolate->address &&
         capture_word(heap->capture, isolate->builtin_table) == isolate->builtins.address;
}

static V8Isolate *find_at(V8Isolates *isolates, const V8Heap *heap, uint64_t address) {
  V8Isolate *known = recall(isolates, address);
  if (known && is_current(heap, known))
    return known;
  V8Isolate found = {.address = address};
  if (!is_isolate(heap, address) || !find_builtins(heap, &found))
    return NULL;
  if (!find_self(heap, &found)) {
    // Only a thread that is inside a builtin proves that its isolate is neither half made nor half gone.
    if (v8_isolate_has_builtin(&found, heap->capture->registers.values[REGISTER_PC]))
      g_atomic_int_set(&isolates->unknown_layout, true);
    return NULL;
  }
  if (!known)
    known = &isolates->known[isolates->added++ % V8_MAX_ISOLATES];
  *known = found;
  return known;
}

// Before the library has seen the isolate, JavaScript's root register still points to it.
static uint64_t address_in_register(const Capture *capture) {
  bool known = capture->registers.known >> REGISTER_R13 & 1;
  return known ? capture->registers.values[REGISTER_R13] - ROOT_REGISTER_BIAS : 0;
}

V8Isolate *v8_isolate_find(V8Isolates *isolates, const V8Heap *heap) {
  V8Isolate *isolate = find_at(isolates, heap, heap->capture->hints.v8_isolate);
  return isolate ? isolate : find_at(isolates, heap, address_in_register(heap->capture));
}

void v8_isolate_copy(V8Isolates *isolates, const V8Heap *heap) {
  const V8Isolate *isolate = recall(isolates, heap->capture->hints.v8_isolate);
  if (!isolate)
    return;
  const V8Version *version = heap->layout->version;
  int first = MIN(0, version->isolate.exit_fp);
  Span spans[] = {
      {isolate->self + first, version->isolate.vm_state + V8_WORD - first},
      {isolate->address + MIN(version->isolate.fast_call_fp, version->isolate.fast_call_pc), 2 * sizeof(uint64_t)},
      {isolate->builtin_table, V8_WORD},
      {isolate->async_id, V8_WORD},
      {isolate->microtask_count, V8_WORD},
      {isolate->loop_clock, V8_WORD},
  };
  size_t count = 0;
  for (size_t i = 0; i < G_N_ELEMENTS(spans); i++)
    if (spans[i].address)
      spans[count++] = spans[i];
  capture_fetch(heap->capture, spans, count);
}

uint32_t v8_isolate_state(const V8Heap *heap, const V8Isolate *isolate) {
  return (uint32_t)capture_word(heap->capture, isolate->self + heap->layout->version->isolate.vm_state);
}
