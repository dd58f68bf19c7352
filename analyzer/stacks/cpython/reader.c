#include "stacks/cpython/reader.h"

#include "stacks/cpython/collector.h"
#include "stacks/cpython/describe.h"
#include "stacks/cpython/frames.h"
#include "stacks/cpython/launcher.h"
#include "stacks/cpython/paths.h"

typedef struct {
  Interpreter interpreter;
  Target *target;
  Collector collector; // the sampling thread's
  // The naming thread's: the last file that was at the root of a stack, and whether it is a launcher.
  const char *root_file;
  bool is_launcher;
} Python;

static void *attach(Target *target) {
  Python python = {.target = target};
  return interpreter_find(target, &python.interpreter) ? g_memdup2(&python, sizeof python) : NULL;
}

static const char *trouble(void *state) {
  const Python *python = state;
  return python->interpreter.trouble;
}

static Role role(G_GNUC_UNUSED const RuntimeHints *hints, G_GNUC_UNUSED bool is_main_thread,
                 G_GNUC_UNUSED bool serves) {
  return ROLE_MAIN;
}

static void add_span(GArray *spans, uint64_t address, uint64_t size) {
  if (address < LOWEST_ADDRESS || address > INT64_MAX)
    return;
  for (guint i = 0; i < spans->len; i++)
    if (g_array_index(spans, Span, i).address == address)
      return;
  Span span = {address, size};
  g_array_append_val(spans, span);
}

static void fetch(Capture *capture, GArray *spans) {
  capture_fetch(capture, (const Span *)spans->data, spans->len);
  g_array_set_size(spans, 0);
}

// Once the thread moves on, the code of a module or of an eval may be freed, and its address and that of its name be
// used again. So may a bound method that is being called.
static void fetch_short_lived(const Heap *heap, Capture *capture, const ChainLink *links, guint count) {
  enum { SHORT_NAME_SIZE = 128, MAX_NAMES = 4, CALLABLE_SIZE = 48, MAX_CALLABLES = 16 };
  const Layout *layout = heap->interpreter->layout;
  g_autoptr(GArray) spans = g_array_new(false, false, sizeof(Span));
  for (guint i = 0; i < count; i++)
    add_span(spans, links[i].code, layout->code.size);
  fetch(capture, spans);
  for (guint i = 0; i < MIN(count, MAX_NAMES); i++)
    add_span(spans, heap_word(heap, links[i].code + layout->code.name), SHORT_NAME_SIZE);
  Span values = callee_candidates(heap, &links[0]);
  for (uint64_t i = 0; i < MIN(values.size / WORD_SIZE, MAX_CALLABLES); i++)
    add_span(spans, heap_reference(heap, values.address + i * WORD_SIZE), CALLABLE_SIZE);
  fetch(capture, spans);
}

static void copy(void *state, Capture *capture) {
  Python *python = state;
  uint64_t thread_state = capture->hints.python_thread_state;
  if (trouble(state) || !thread_state)
    return;
  Heap heap = heap_of_capture(&python->interpreter, capture);
  Moment *moment = moment_read(&heap, thread_state);
  moment->is_collecting = thread_is_collecting(&python->collector, &heap, thread_state, moment->gil, capture->stack);
  capture->kept = moment;
  capture->free_kept = (GDestroyNotify)moment_free;
  if (moment->links->len)
    fetch_short_lived(&heap, capture, (const ChainLink *)moment->links->data, moment->links->len);
}

static bool is_installed(Target *target, uint64_t entry) {
  Mapping mapping;
  return entry && target_find_mapping(target, entry, &mapping) && mapping.path && python_is_installed(mapping.path);
}

static void decode(void *state, Capture *capture, RuntimeStack *stack) {
  const Moment *moment = capture->kept;
  if (!moment)
    return;
  Heap heap = heap_of_capture(&((Python *)state)->interpreter, capture);
  Notes notes = {.word = 0};
  notes.is_collecting = moment->is_collecting;
  notes.reaches_root = moment->reaches_root;
  CFunction callee;
  if (moment->links->len && callee_read(&heap, &g_array_index(moment->links, ChainLink, 0), &callee)) {
    notes.callee = g_quark_from_static_string(callee.name);
    notes.callee_is_installed = is_installed(capture->target, callee.entry);
  }
  notes.is_in_task = frames_read(&heap, moment, stack);
  notes.lacks_gil = moment->gil.last_holder && moment->gil.last_holder != capture->hints.python_thread_state;
  if (notes.lacks_gil && moment->gil.is_locked)
    stack->holder = frames_of_thread(&heap, moment->gil.last_holder);
  stack->may_be_bare = python_may_wait_bare(stack->frames, notes);
  stack->is_helper = python_waits_as_helper(stack->frames);
  stack->notes = notes.word;
}

static void excuse_launcher(Python *python, GArray *frames) {
  const char *root_file =
      frames && frames->len ? g_array_index(frames, RuntimeFrame, frames->len - 1).frame.file : NULL;
  if (!root_file || !launcher_may_be(root_file))
    return;
  if (root_file != python->root_file)
    python->is_launcher = launcher_is(python->target, root_file);
  python->root_file = root_file;
  for (guint i = 0; python->is_launcher && i < frames->len; i++)
    if (g_array_index(frames, RuntimeFrame, i).frame.file == root_file)
      g_array_index(frames, RuntimeFrame, i).frame.origin = ORIGIN_RUNTIME;
}

static void refine(void *state, RuntimeStack *stack) {
  excuse_launcher(state, stack->frames);
  excuse_launcher(state, stack->holder);
}

const RuntimeReader cpython_reader = {
    .name = "python",
    .attach = attach,
    .detach = g_free,
    .trouble = trouble,
    .role = role,
    .copy = copy,
    .decode = decode,
    .refine = refine,
    .describe = python_describe,
};
