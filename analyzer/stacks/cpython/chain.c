// Up to 3.11, each call of the evaluation loop links a C frame on the native stack: one for each Python frame in
// 3.10, and one for each run of Python-to-Python calls in 3.11. From 3.12, each such run ends with an entry frame
// that lies on the native stack itself.
#include "stacks/cpython/chain.h"

enum { MAX_LINKS = 16384, CODE_UNIT_SIZE = 2, FIRST_ENTRY_OWNER = 3 };

static ChainLink read_link(const Heap *heap, uint64_t frame) {
  const Layout *layout = heap->interpreter->layout;
  ChainLink link = {.address = frame, .code = heap_reference(heap, frame + layout->frame.code)};
  if (layout->frame.last_index)
    link.index = heap_int(heap, frame + layout->frame.last_index);
  else
    link.index =
        (int64_t)(heap_word(heap, frame + layout->frame.instruction) - link.code - layout->code.size) / CODE_UNIT_SIZE;
  return link;
}

static bool is_entry_frame(const Heap *heap, uint64_t frame) {
  unsigned owner = heap->interpreter->layout->frame.owner;
  return owner && heap_byte(heap, frame + owner) >= FIRST_ENTRY_OWNER;
}

// Returns the C frame of the Python frame that comes next in the chain.
static uint64_t next_c_frame(const Heap *heap, uint64_t c_frame, uint64_t next_frame) {
  const Layout *layout = heap->interpreter->layout;
  uint64_t previous = heap_word(heap, c_frame + layout->c_frame.previous);
  bool runs_it = layout->frame.last_index || heap_word(heap, previous + layout->c_frame.frame) == next_frame;
  return runs_it ? previous : c_frame;
}

// Links whose place is not known take that of the one inside them.
static void keep_order(GArray *links) {
  for (guint i = 1; i < links->len; i++) {
    ChainLink *link = &g_array_index(links, ChainLink, i);
    link->stack_address = MAX(link->stack_address, link[-1].stack_address);
  }
}

static bool walk(const Heap *heap, uint64_t thread_state, GArray *links) {
  const Layout *layout = heap->interpreter->layout;
  uint64_t c_frame = layout->thread.c_frame ? heap_word(heap, thread_state + layout->thread.c_frame) : 0;
  uint64_t frame;
  if (!heap_read(heap, layout->thread.frame ? thread_state + layout->thread.frame : c_frame + layout->c_frame.frame,
                 &frame, sizeof frame))
    return false;
  guint placed = 0;
  for (unsigned count = 0; frame && count < MAX_LINKS; count++) {
    uint64_t previous;
    if (!heap_read(heap, frame + layout->frame.previous, &previous, sizeof previous))
      return false;
    if (is_entry_frame(heap, frame)) {
      for (; placed < links->len; placed++)
        g_array_index(links, ChainLink, placed).stack_address = frame;
    } else {
      ChainLink link = read_link(heap, frame);
      if (!layout->frame.owner) {
        link.stack_address = c_frame;
        c_frame = next_c_frame(heap, c_frame, previous);
      }
      g_array_append_val(links, link);
    }
    frame = previous;
  }
  return !frame;
}

bool chain_read(const Heap *heap, uint64_t thread_state, GArray *links) {
  bool reaches_root = walk(heap, thread_state, links);
  keep_order(links);
  guint kept = reaches_root ? 2 * CHAIN_END_LINKS : CHAIN_END_LINKS;
  if (links->len > kept)
    g_array_remove_range(links, CHAIN_END_LINKS, links->len - kept);
  return reaches_root;
}

uint64_t link_local(const Heap *heap, const ChainLink *link, uint64_t position) {
  return heap_reference(heap, link->address + heap->interpreter->layout->frame.locals + position * WORD_SIZE);
}
