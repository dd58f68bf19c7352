#include "stacks/cpython/frames.h"

#include "stacks/cpython/code.h"
#include "stacks/cpython/paths.h"

#include <string.h>

Moment *moment_read(const Heap *heap, uint64_t thread_state) {
  Moment *moment = g_new0(Moment, 1);
  moment->links = g_array_new(false, false, sizeof(ChainLink));
  moment->reaches_root = chain_read(heap, thread_state, moment->links);
  moment->context = heap_word(heap, thread_state + heap->interpreter->layout->thread.context);
  moment->gil = gil_read(heap, thread_state);
  return moment;
}

void moment_free(Moment *moment) {
  g_array_unref(moment->links);
  g_free(moment);
}

// Recursion repeats a few code objects many times.
static const Code *code_at(const Heap *heap, GHashTable *codes, uint64_t address) {
  void *code;
  if (!g_hash_table_lookup_extended(codes, GSIZE_TO_POINTER(address), NULL, &code)) {
    code = code_read(heap, address);
    g_hash_table_insert(codes, GSIZE_TO_POINTER(address), code);
  }
  return code;
}

static Frame name_frame(const Heap *heap, const Code *code, int64_t index, const Code *root) {
  if (!code)
    return (Frame){.function = g_intern_static_string("?"), .language = LANGUAGE_PYTHON, .origin = ORIGIN_RUNTIME};
  return (Frame){
      .function = code->name,
      .file = code->file,
      .line = code_line(heap, code, index),
      .fingerprint = code->fingerprint,
      .language = LANGUAGE_PYTHON,
      .origin = python_origin(code->file, root ? root->file : NULL),
  };
}

static bool runs_handle(const Code *code) {
  return code && !strcmp(code->name, "_run") && g_str_has_suffix(code->file, "/asyncio/events.py");
}

bool frames_read(const Heap *heap, const Moment *moment, RuntimeStack *stack) {
  const GArray *links = moment->links;
  if (!links->len)
    return false;
  bool has_coroutine = false;
  g_autoptr(GHashTable) codes = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)code_free);
  const Code *root = code_at(heap, codes, g_array_index(links, ChainLink, links->len - 1).code);
  // uvloop's handles have no Python frame, but each callback enters a context, its own unless it was given one.
  stack->callback = moment->context;
  for (guint i = 0; i < links->len; i++) {
    const ChainLink *link = &g_array_index(links, ChainLink, i);
    if (code_is_shim(heap, link->code))
      continue;
    const Code *code = code_at(heap, codes, link->code);
    RuntimeFrame frame = {.stack_address = link->stack_address, .frame = name_frame(heap, code, link->index, root)};
    g_array_append_val(stack->frames, frame);
    // The handles of one iteration all exist when it starts, so no two share an address.
    if (runs_handle(code))
      stack->callback = link_local(heap, link, 0);
    has_coroutine |= code && code->is_coroutine;
  }
  return has_coroutine;
}

GArray *frames_of_thread(const Heap *heap, uint64_t thread_state) {
  g_autoptr(GArray) links = g_array_new(false, false, sizeof(ChainLink));
  if (!chain_read(heap, thread_state, links))
    return NULL;
  RuntimeStack stack = {.frames = g_array_new(false, false, sizeof(RuntimeFrame))};
  frames_read(heap, &(Moment){.links = links}, &stack);
  return stack.frames;
}
