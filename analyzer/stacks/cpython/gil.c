#include "stacks/cpython/gil.h"

Gil gil_read(const Heap *heap, uint64_t thread_state) {
  const Interpreter *interpreter = heap->interpreter;
  const Layout *layout = interpreter->layout;
  uint64_t gil =
      layout->gil
          ? interpreter->runtime + layout->gil
          : heap_word(heap, heap_word(heap, thread_state + layout->thread.interpreter) + interpreter->state.gil);
  return (Gil){.last_holder = heap_word(heap, gil + layout->lock.last_holder),
               .is_locked = heap_int(heap, gil + layout->lock.locked) == 1,
               .switches = heap_word(heap, gil + layout->lock.switches)};
}

bool thread_holds_gil(const Heap *heap, uint64_t thread_state) {
  const Layout *layout = heap->interpreter->layout;
  if (layout->gil_holder)
    return heap_word(heap, heap->interpreter->runtime + layout->gil_holder) == thread_state;
  return heap_int(heap, thread_state + layout->thread.status) & layout->thread.status_active;
}
