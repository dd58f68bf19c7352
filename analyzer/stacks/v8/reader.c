#include "stacks/v8/reader.h"

#include "stacks/v8/callback.h"
#include "stacks/v8/describe.h"
#include "stacks/v8/frames.h"
#include "stacks/v8/names.h"
#include "stacks/v8/paths.h"
#include "stacks/v8/source_maps.h"
#include "stacks/v8/task.h"
#include "stacks/v8/text.h"

// A JSFunction up to its SharedFunctionInfo, and the array of events in libuv's poll function.
enum { FUNCTION_BYTES = 40, POLL_FRAME_BYTES = 12 << 10 };

typedef struct {
  const char *trouble;
  V8Layout layout;
  Span uv_run;
  // The naming thread's.
  SourceMaps *maps;
  bool is_testing;
  // The sampling thread's.
  V8Isolates isolates;
  V8Sites *sites;
} Node;

static void *attach(Target *target) {
  if (!v8_is_present(target))
    return NULL;
  Node *node = g_new0(Node, 1);
  node->trouble = v8_layout_read(target, &node->layout);
  target_find_symbol(target, "uv_run", SYMBOLS_EXPORTED, &node->uv_run);
  node->maps = source_maps_new(target);
  node->sites = v8_sites_new();
  return node;
}

static void detach(void *state) {
  Node *node = state;
  v8_sites_free(node->sites);
  source_maps_free(node->maps);
  g_free(node);
}

static const char *trouble(void *state) {
  Node *node = state;
  return g_atomic_int_get(&node->isolates.unknown_layout) ? "this build of V8 lays its isolate out in an unknown way"
                                                          : node->trouble;
}

static Role role(const RuntimeHints *hints, bool is_main_thread, bool serves) {
  if (is_main_thread)
    return ROLE_MAIN;
  if (!hints->v8_isolate)
    return ROLE_HELPER;
  return serves ? ROLE_MAIN : ROLE_WORKER;
}

// A closure can die, and another take its address, before decode runs. What it points to lives much longer.
static void copy_functions(Capture *capture, const GArray *walked) {
  g_autofree Span *spans = g_new(Span, walked->len);
  size_t count = 0;
  for (guint i = 0; i < walked->len; i++) {
    V8Value function = g_array_index(walked, V8Frame, i).function;
    bool wanted = v8_is_pointer(function);
    for (size_t j = count; wanted && j > 0; j--)
      wanted = spans[j - 1].address != v8_address(function, 0);
    if (wanted)
      spans[count++] = (Span){v8_address(function, 0), FUNCTION_BYTES};
  }
  if (count > 0)
    capture_fetch(capture, spans, count);
}

static void copy(void *state, Capture *capture) {
  Node *node = state;
  V8Heap heap = {capture, &node->layout};
  if (node->trouble)
    return;
  v8_isolate_copy(&node->isolates, &heap);
  const V8Isolate *isolate = v8_isolate_find(&node->isolates, &heap);
  if (!isolate)
    return;
  g_autoptr(GArray) walked = v8_walk(&heap, isolate);
  copy_functions(capture, walked);
}

static uint64_t note_state(uint32_t state) {
  return (state == V8_STATE_GC ? V8_NOTE_GC : 0) | (state == V8_STATE_ATOMICS_WAIT ? V8_NOTE_ATOMICS_WAIT : 0);
}

static uint64_t note_exit_event(const V8Heap *heap, const V8Frame *outermost) {
  V8Value argument = capture_word(heap->capture, outermost->fp + V8_FP_FIRST_ARGUMENT);
  g_autofree char *event = v8_text_dup(heap, argument, sizeof "exit");
  return g_strcmp0(event, "exit") == 0 ? V8_NOTE_EXIT_EVENT : 0;
}

static uint64_t note_uv_run(const Node *node, Capture *capture, const V8Frame *entry) {
  for (uint64_t at = entry->fp; at < entry->fp + POLL_FRAME_BYTES && span_holds(capture->stack, at); at += V8_WORD)
    if (span_holds(node->uv_run, capture_word(capture, at)))
      return V8_NOTE_NEAR_UV_RUN;
  return 0;
}

// An await resumes its function from a builtin that is called with the value. A module that is evaluated for the first
// time has C++ in between.
static const V8Frame *find_resumer(const GArray *walked) {
  guint at = walked->len;
  while (at > 0 && g_array_index(walked, V8Frame, at - 1).kind != V8_FRAME_MICROTASKS_ENTRY)
    at--;
  const V8Frame *resumer = NULL;
  while (at-- > 1) {
    const V8Frame *frame = &g_array_index(walked, V8Frame, at - 1);
    if (frame->kind == V8_FRAME_STUB)
      continue;
    if (frame->kind != V8_FRAME_FUNCTION)
      return NULL;
    if (resumer)
      return resumer;
    resumer = frame;
  }
  return NULL;
}

static void read_resumed(const Node *node, const V8Heap *heap, V8Isolate *isolate, const V8Frame *resumer,
                         RuntimeStack *stack) {
  V8Value value = capture_word(heap->capture, resumer->fp + V8_FP_FIRST_ARGUMENT);
  stack->notes |= v8_as(heap, value, heap->layout->type.module_namespace) ? 0 : V8_NOTE_RESUMED;
  stack->task = v8_task_identity(node->sites, heap, isolate, capture_word(heap->capture, resumer->fp + V8_FP_CONTEXT));
}

// What the outer end of the stack says of the callback that runs.
static void read_callback(const Node *node, const V8Heap *heap, V8Isolate *isolate, const GArray *walked,
                          RuntimeStack *stack) {
  const V8Frame *outermost = NULL;
  bool in_microtask = false;
  for (guint i = 0; i < walked->len; i++) {
    const V8Frame *frame = &g_array_index(walked, V8Frame, i);
    outermost = frame->kind == V8_FRAME_FUNCTION ? frame : outermost;
    in_microtask |= frame->kind == V8_FRAME_MICROTASKS_ENTRY;
  }
  if (!outermost)
    return;
  V8Value context = capture_word(heap->capture, outermost->fp + V8_FP_CONTEXT);
  stack->callback = v8_callback_identity(heap, isolate, context, in_microtask);
  stack->timer_stamp = in_microtask ? v8_timer_stamp(heap, isolate, context) : 0;
  const V8Frame *resumer = find_resumer(walked);
  if (resumer)
    read_resumed(node, heap, isolate, resumer, stack);
  stack->notes |= in_microtask ? 0 : note_exit_event(heap, outermost);
  stack->notes |= note_uv_run(node, heap->capture, &g_array_index(walked, V8Frame, walked->len - 1));
}

static void decode(void *state, Capture *capture, RuntimeStack *stack) {
  Node *node = state;
  V8Heap heap = {capture, &node->layout};
  V8Isolate *isolate = node->trouble ? NULL : v8_isolate_find(&node->isolates, &heap);
  if (!isolate)
    return;
  g_autoptr(GArray) walked = v8_walk(&heap, isolate);
  stack->notes = note_state(v8_isolate_state(&heap, isolate));
  read_callback(node, &heap, isolate, walked, stack);
  v8_frames_decode(node->sites, &heap, isolate, walked, stack);
}

static void refine(void *state, RuntimeStack *stack) {
  Node *node = state;
  for (guint i = 0; i < stack->frames->len; i++) {
    RuntimeFrame *frame = &g_array_index(stack->frames, RuntimeFrame, i);
    if (frame->script)
      source_maps_place(node->maps, frame);
    // After an await, a test's stack no longer shows its runner.
    node->is_testing = node->is_testing || (frame->frame.file && v8_path_is_of_tests(frame->frame.file));
  }
  stack->notes |= node->is_testing ? V8_NOTE_TESTING : 0;
}

const RuntimeReader v8_reader = {.name = "node",
                                 .attach = attach,
                                 .detach = detach,
                                 .trouble = trouble,
                                 .role = role,
                                 .copy = copy,
                                 .decode = decode,
                                 .refine = refine,
                                 .describe = v8_describe};
