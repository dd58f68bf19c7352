// The interpreter has one flag for all threads. It stays set when a collection gives up the GIL, in a finalizer or in
// one of gc.callbacks, and other threads then run their own code. So it takes a second fact to say whose it is.
#include "stacks/cpython/collector.h"

// The links that precede an object, and that are the head of a list. The same in every version.
enum { LINK_NEXT = 0, LINK_PREVIOUS = 8, LINK_FLAGS = 3, BEING_COLLECTED = 2, OBJECT_ALIGNMENT = 16 };
// Heads are searched for, as no offset is published: Debian 13 aligns them to 4 bytes, which moves the generations.
enum { HEAD_ALIGNMENT = 4, GENERATIONS_END = 96, SEARCHED_STACK_SIZE = 8 << 10 };

static uint64_t follow(const Heap *heap, uint64_t link) {
  return heap_word(heap, link) & ~(uint64_t)LINK_FLAGS;
}

static bool is_only_thread(const Heap *heap, uint64_t thread_state) {
  const Layout *layout = heap->interpreter->layout;
  return !heap_word(heap, thread_state + layout->thread.previous) &&
         !heap_word(heap, thread_state + layout->thread.next);
}

static bool is_marked(const Heap *heap, uint64_t object) {
  return heap_word(heap, object + LINK_PREVIOUS) & BEING_COLLECTED;
}

static bool may_be_object(uint64_t address) {
  return address >= LOWEST_ADDRESS && address >> 47 == 0 && address % OBJECT_ALIGNMENT == 0;
}

// Whether a list with objects in it has its head at the address. No object links back to what is left of an old one.
static bool is_list(const Heap *heap, uint64_t head, Span around) {
  uint64_t last = follow(heap, head + LINK_PREVIOUS);
  return may_be_object(follow(heap, head + LINK_NEXT)) && may_be_object(last) && !span_holds(around, last) &&
         follow(heap, last + LINK_NEXT) == head;
}

// A generation's objects are marked only while references are counted, and the GIL is never given up then. They are
// marked from the first on, and unmarked in the same order.
static bool is_counting_references(const Heap *heap, uint64_t state) {
  Span generations = {state, GENERATIONS_END};
  for (uint64_t head = state; span_holds(generations, head); head += HEAD_ALIGNMENT)
    if (is_list(heap, head, generations) &&
        (is_marked(heap, follow(heap, head + LINK_NEXT)) || is_marked(heap, follow(heap, head + LINK_PREVIOUS))))
      return true;
  return false;
}

// A collection keeps its own lists, such as that of the garbage, in local variables.
static bool has_list_on_stack(const Heap *heap, Span stack) {
  for (uint64_t at = 0; at + LINK_PREVIOUS < MIN(stack.size, SEARCHED_STACK_SIZE); at += HEAD_ALIGNMENT)
    if (is_list(heap, stack.address + at, stack))
      return true;
  return false;
}

bool thread_is_collecting(Collector *collector, const Heap *heap, uint64_t thread_state, Gil gil, Span stack) {
  const Interpreter *interpreter = heap->interpreter;
  if (!gil.is_locked || gil.last_holder != thread_state)
    return false;
  uint64_t state = heap_word(heap, thread_state + interpreter->layout->thread.interpreter) + interpreter->state.gc;
  bool is_set = heap_int(heap, state + interpreter->state.gc_collecting);
  bool has_kept_gil = collector->gil.last_holder == thread_state && collector->gil.switches == gil.switches;
  bool is_own = is_set && (has_kept_gil || is_only_thread(heap, thread_state) || is_counting_references(heap, state) ||
                           has_list_on_stack(heap, stack));
  if (!is_set || is_own)
    collector->gil = gil;
  return is_own;
}
