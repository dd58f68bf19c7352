#include "stacks/cpython/collector.h"

// The first generation's list, which the allocation of any container touches. The same in every version.
enum { YOUNG_START = 24, YOUNG_END = 48, MAX_SEARCHED_SIZE = 1 << 16 };

bool thread_holds_gil(const Heap *heap, uint64_t thread_state) {
  const Layout *layout = heap->interpreter->layout;
  if (layout->gil_holder)
    return heap_word(heap, heap->interpreter->runtime + layout->gil_holder) == thread_state;
  return heap_int(heap, thread_state + layout->thread.status) & layout->thread.status_active;
}

static bool is_only_thread(const Heap *heap, uint64_t thread_state) {
  const Layout *layout = heap->interpreter->layout;
  return !heap_word(heap, thread_state + layout->thread.previous) &&
         !heap_word(heap, thread_state + layout->thread.next);
}

static bool points_into(Span collector, uint64_t word) {
  uint64_t offset = word - collector.address;
  return offset < collector.size && (offset < YOUNG_START || offset >= YOUNG_END);
}

// A collection keeps pointers to the collector's state, in a register or on the stack, from its start to its end.
static bool works_on(const Heap *heap, Span collector, const Registers *registers, Span native) {
  for (unsigned i = 0; i < MAX_REGISTERS; i++)
    if (registers->known >> i & 1 && points_into(collector, registers->values[i]))
      return true;
  for (uint64_t at = WORD_SIZE; at <= MIN(native.size, MAX_SEARCHED_SIZE); at += WORD_SIZE)
    if (points_into(collector, heap_word(heap, native.address + native.size - at)))
      return true;
  return false;
}

bool thread_is_collecting(const Heap *heap, uint64_t thread_state, const Registers *registers, Span native) {
  const Interpreter *interpreter = heap->interpreter;
  uint64_t state = heap_word(heap, thread_state + interpreter->layout->thread.interpreter);
  Span collector = {state + interpreter->state.gc, interpreter->state.gc_size};
  if (!state || !heap_int(heap, collector.address + interpreter->state.gc_collecting) ||
      !thread_holds_gil(heap, thread_state))
    return false;
  // The flag stays set while another thread's collection runs a finalizer, and a finalizer may give up the GIL.
  return is_only_thread(heap, thread_state) || works_on(heap, collector, registers, native);
}
