#include "stacks/cpython/describe.h"

#include "stacks/cpython/frames.h"
#include "stacks/cpython/operations.h"

#include <string.h>

// A frame of a given language. Patterns that are NULL match anything; `where` is a file or a module.
typedef struct {
  Language language;
  const char *function;
  const char *where;
} Mark;

#define MARKS(...) ((const Mark[]){__VA_ARGS__, {.language = LANGUAGE_COUNT}})

static const Mark *const any_python = MARKS({.language = LANGUAGE_PYTHON});
static const Mark *const dispatch = MARKS(
    {LANGUAGE_PYTHON, "run_forever", "*/asyncio/base_events.py"},
    {LANGUAGE_PYTHON, "_run_once", "*/asyncio/base_events.py"}, {LANGUAGE_PYTHON, "_run", "*/asyncio/events.py"},
    {LANGUAGE_NATIVE, NULL, "loop.cpython-*.so"}, {LANGUAGE_PYTHON, "run", "*/twisted/internet/base.py"},
    {LANGUAGE_PYTHON, "mainLoop", "*/twisted/internet/base.py"}, {LANGUAGE_PYTHON, "run", "*/trio/_core/_run.py"});
// Frameworks whose callbacks do not run under their wait's callers.
static const Mark *const other_framework =
    MARKS({LANGUAGE_PYTHON, NULL, "*/eventlet/hubs/*"}, {LANGUAGE_PYTHON, NULL, "*/gevent/hub.py"},
          {LANGUAGE_PYTHON, NULL, "*/curio/kernel.py"}, {LANGUAGE_PYTHON, NULL, "*/tornado/ioloop.py"},
          {LANGUAGE_PYTHON, NULL, "*/twisted/internet/*"});
// A forked worker still has the frames of its master under its own.
static const Mark *const supervisor = MARKS({LANGUAGE_PYTHON, "run", "*/gunicorn/arbiter.py"});
static const Mark *const supervised = MARKS({LANGUAGE_PYTHON, "spawn_worker", "*/gunicorn/arbiter.py"});
static const Mark *const importing = MARKS({LANGUAGE_PYTHON, NULL, "<frozen importlib._bootstrap>"},
                                           {LANGUAGE_PYTHON, NULL, "*/importlib/_bootstrap.py"});
// These run the application's factory and its hooks before the server listens.
static const Mark *const boot =
    MARKS({LANGUAGE_PYTHON, "load", "*/uvicorn/config.py"}, {LANGUAGE_PYTHON, NULL, "*/uvicorn/lifespan/*"},
          {LANGUAGE_PYTHON, "handle_lifespan", "*/hypercorn/*"}, {LANGUAGE_PYTHON, "_run_app", "*/aiohttp/web.py"},
          {LANGUAGE_PYTHON, "setup", "*/aiohttp/web_runner.py"}, {LANGUAGE_PYTHON, "_run", "*/aiohttp/worker.py"});
static const Mark *const test_runner =
    MARKS({LANGUAGE_PYTHON, NULL, "*/_pytest/*"}, {LANGUAGE_PYTHON, NULL, "*/unittest/case.py"});
static const Mark *const finalising =
    MARKS({LANGUAGE_NATIVE, "Py_Finalize*", NULL}, {LANGUAGE_NATIVE, "_Py_Finalize*", NULL},
          {LANGUAGE_NATIVE, "exit", NULL}, {LANGUAGE_PYTHON, "_shutdown", "*/threading.py"});
static const Mark *const native_root = MARKS({LANGUAGE_NATIVE, "__libc_start_*", NULL},
                                             {LANGUAGE_NATIVE, NULL, "libc.so.*"}, {LANGUAGE_NATIVE, "_start", NULL});
static const Mark *const in_libc = MARKS({LANGUAGE_NATIVE, NULL, "libc.so.*"});
static const Mark *const of_interpreter =
    MARKS({.language = LANGUAGE_PYTHON}, {LANGUAGE_NATIVE, NULL, "libc.so.*"}, {LANGUAGE_NATIVE, NULL, "python*"},
          {LANGUAGE_NATIVE, NULL, "libpthread.so.*"});
static const Mark *const selector = MARKS({LANGUAGE_PYTHON, "select", "*/selectors.py"});
// A process that multiprocessing has forked still has its parent's frames under its own.
static const Mark *const process_start = MARKS({LANGUAGE_PYTHON, "_bootstrap", "*/multiprocessing/process.py"});
static const Mark *const waiting =
    MARKS({LANGUAGE_PYTHON, "select", "*/selectors.py"}, {LANGUAGE_PYTHON, "wait", "*/multiprocessing/connection.py"});
static const Mark *const helper = MARKS({LANGUAGE_PYTHON, NULL, "*/concurrent/futures/process.py"},
                                        {LANGUAGE_PYTHON, "_wait_for_updates", "*/multiprocessing/pool.py"},
                                        {LANGUAGE_PYTHON, "main", "*/multiprocessing/forkserver.py"});
static const Mark *const evaluation = MARKS({LANGUAGE_NATIVE, "_PyEval_EvalFrameDefault*", NULL});
static const Mark *const condition_wait = MARKS({LANGUAGE_NATIVE, "*pthread_cond_*wait*", "libc.so.*"});

static bool matches(const char *pattern, const char *text) {
  return !pattern || (text && g_pattern_match_simple(pattern, text));
}

static bool is_marked(const Frame *frame, const Mark *marks) {
  const char *where = frame->language == LANGUAGE_PYTHON ? frame->file : frame->module;
  for (const Mark *mark = marks; mark->language != LANGUAGE_COUNT; mark++)
    if (frame->language == mark->language && matches(mark->function, frame->function) && matches(mark->where, where))
      return true;
  return false;
}

// Both return the stack's depth when no frame is marked.
static uint32_t innermost(const Stack *stack, const Mark *marks) {
  uint32_t at = 0;
  while (at < stack->depth && !is_marked(stack->frames[at], marks))
    at++;
  return at;
}

static uint32_t outermost(const Stack *stack, const Mark *marks) {
  for (uint32_t at = innermost(stack, process_start); at--;)
    if (is_marked(stack->frames[at], marks))
      return at;
  return stack->depth;
}

static bool has(const Stack *stack, const Mark *marks) {
  return innermost(stack, marks) < stack->depth;
}

// Locks of Python's own are semaphores: the interpreter waits on a condition variable for the GIL alone. To be in
// take_gil proves nothing, as a call such as sqlite3's fetchall drops and takes a free GIL for every row.
static bool waits_for_gil(const Stack *stack, const char *call, Notes notes) {
  uint32_t loop = innermost(stack, evaluation);
  if (!notes.lacks_gil || loop == stack->depth)
    return false;
  uint32_t python = MIN(innermost(stack, any_python), loop);
  if (innermost(stack, condition_wait) >= python && !(call && matches("pthread_cond_*wait", call)))
    return false;
  uint32_t caller = 0;
  while (caller < python && is_marked(stack->frames[caller], in_libc))
    caller++;
  return stack->frames[caller]->module == stack->frames[loop]->module;
}

// Looks at the frames before `end`, and returns `end` when none is to blame.
static uint32_t find_culprit(const Stack *stack, uint32_t end) {
  for (Origin origin = ORIGIN_USER; origin < ORIGIN_RUNTIME; origin++)
    for (uint32_t at = 0; at < end; at++)
      if (stack->frames[at]->language == LANGUAGE_PYTHON && stack->frames[at]->origin == origin)
        return at;
  return end;
}

static void describe_call(const Stack *stack, uint32_t end, Notes notes, Description *description) {
  const Frame *callee = NULL;
  bool runs_child = false;
  for (uint32_t at = find_culprit(stack, end); at--;) {
    const Frame *frame = stack->frames[at];
    if (frame->language != LANGUAGE_PYTHON)
      continue;
    if (!callee && !frame_passes_call_on(frame))
      callee = frame;
    runs_child |= frame_runs_child(frame);
  }
  Description in_c = {0};
  if (notes.callee && innermost(stack, any_python) < end)
    describe_c_call(g_quark_to_string(notes.callee), notes.callee_is_installed, &in_c);
  if (callee)
    describe_python_call(callee, description);
  if (!description->operation)
    description->operation = in_c.operation;
  description->cause = runs_child ? CAUSE_CHILD_PROCESS : in_c.cause;
}

static Origin best_origin(const Stack *stack, uint32_t end) {
  uint32_t culprit = find_culprit(stack, end);
  return culprit < end ? stack->frames[culprit]->origin : ORIGIN_RUNTIME;
}

static bool calls_select(Notes notes) {
  return notes.callee && g_str_has_prefix(g_quark_to_string(notes.callee), "select.");
}

static Place place_without_dispatch(const Stack *stack, Notes notes) {
  if (has(stack, finalising))
    return PLACE_EXITING;
  // A frame of the dispatch may be among those that are missing.
  bool is_whole =
      notes.reaches_root && has(stack, any_python) && is_marked(stack->frames[stack->depth - 1], native_root);
  // A server that waits by itself is its own loop.
  return is_whole && !has(stack, selector) && !calls_select(notes) ? PLACE_OUTSIDE : PLACE_UNKNOWN;
}

// Imports, and a framework's work. A coroutine of the user's may be anything, and a plain callback or a test is the
// program's work wherever it stands.
static bool may_be_boot(const Stack *stack, uint32_t loop, Notes notes) {
  if (!notes.is_in_task || has(stack, test_runner))
    return false;
  return innermost(stack, importing) < loop || innermost(stack, boot) < loop || best_origin(stack, loop) != ORIGIN_USER;
}

// A loop that is written in C, such as GLib's, shows as a library between the interpreter's frames.
static bool is_bare(const Stack *stack) {
  uint32_t interpreter = innermost(stack, evaluation);
  if (interpreter == stack->depth || has(stack, dispatch) || has(stack, other_framework))
    return false;
  for (uint32_t at = interpreter; at < stack->depth; at++) {
    const Frame *frame = stack->frames[at];
    if (frame->module != stack->frames[interpreter]->module && !is_marked(frame, of_interpreter))
      return false;
  }
  return true;
}

// The line where a loop gave up the GIL is innocent, unless it was computing too.
static bool is_holder_to_blame(const GArray *holder, const Stack *stack, uint32_t loop, Notes notes) {
  Origin own = best_origin(stack, loop);
  if (own == ORIGIN_USER && !notes.callee)
    return false;
  for (guint i = 0; holder && i < holder->len; i++)
    if (g_array_index(holder, RuntimeFrame, i).frame.origin <= MIN(own, ORIGIN_DEPENDENCY))
      return true;
  return false;
}

bool python_may_wait_bare(const GArray *frames, Notes notes) {
  for (guint i = 0; i < frames->len; i++)
    if (is_marked(&g_array_index(frames, RuntimeFrame, i).frame, dispatch))
      return false;
  return calls_select(notes) || (frames->len && is_marked(&g_array_index(frames, RuntimeFrame, 0).frame, selector));
}

bool python_waits_as_helper(const GArray *frames) {
  guint at = 0;
  while (at < frames->len && is_marked(&g_array_index(frames, RuntimeFrame, at).frame, waiting))
    at++;
  return at && at < frames->len && is_marked(&g_array_index(frames, RuntimeFrame, at).frame, helper);
}

void python_describe(const RuntimeStack *decoded, const Stack *merged, Description *description) {
  Notes notes = {.word = decoded->notes};
  uint32_t loop = outermost(merged, dispatch);
  description->place = loop < merged->depth ? PLACE_CALLBACK : place_without_dispatch(merged, notes);
  description->starter_count = loop < merged->depth ? merged->depth - loop : 0;
  description->may_be_boot = loop < merged->depth && may_be_boot(merged, loop, notes);
  description->is_bare = (decoded->may_be_bare || description->place == PLACE_OUTSIDE) && is_bare(merged);
  description->is_supervisor = has(merged, supervisor) && !has(merged, supervised);
  describe_call(merged, loop, notes, description);
  if (notes.is_collecting) {
    description->cause = CAUSE_GC;
  } else if (waits_for_gil(merged, decoded->call, notes)) {
    description->cause = CAUSE_LOCK;
    description->operation = "GIL";
    description->blames_holder = is_holder_to_blame(decoded->holder, merged, loop, notes);
    if (description->blames_holder)
      description->starter_count = merged->depth;
  }
}
