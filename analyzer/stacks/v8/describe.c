#include "stacks/v8/describe.h"

#include <string.h>

#include "stacks/v8/names.h"
#include "stacks/v8/operation.h"
#include "stacks/v8/patterns.h"

#define HAS_ANY(stack, patterns) stack_matches(stack, 0, patterns, G_N_ELEMENTS(patterns))
#define IS_ANY(frame, patterns) frame_matches_any(frame, patterns, G_N_ELEMENTS(patterns))

// The innermost match holds: ticks and microtasks run inside every other phase.
static const struct {
  FramePattern frame;
  const char *phase;
} phases[] = {
    {{BUILTIN, V8_MICROTASKS}, "microtasks"},
    {{"node:internal/process/task_queues", "processTicksAndRejections"}, "next-tick"},
    {{"node:internal/timers", "processTimers"}, "timers"},
    {{"node:internal/timers", "processImmediate"}, "check"},
    {{NATIVE, "node::Environment::RunTimers*"}, "timers"},
    {{NATIVE, "node::Environment::CheckImmediate*"}, "check"},
    {{NATIVE, "node::HandleWrap::OnClose*"}, "close"},
    {{NATIVE, "uv__run_timers*"}, "timers"},
    {{NATIVE, "uv__run_check*"}, "check"},
    {{NATIVE, "uv__io_poll*"}, "poll"},
};

static const FramePattern running_loop[] = {{NATIVE, "uv_run*"}};

// V8 says itself when it collects or marks. It sweeps for an allocation without saying so.
static const FramePattern collecting[] = {
    {NATIVE, "v8::internal::Heap::CollectGarbage*"},
    {NATIVE, "v8::internal::IncrementalMarking*"},
    {NATIVE, "v8::internal::Sweeper::*"},
};

static const FramePattern exiting[] = {
    {"node:internal/process/per_thread", "exit"},
    {NATIVE, "node::EmitProcessExit*"},
    {NATIVE, "node::FreeEnvironment*"},
    {NATIVE, "node::RunAtExit*"},
    {NATIVE, "node::TearDownOncePerProcess*"},
    {NATIVE, "node::NodeMainInstance::~*"},
    {NATIVE, "node::worker::WorkerThreadData::~*"},
    {NATIVE, "v8::Isolate::Dispose*"},
    {NATIVE, "v8::internal::Isolate::Deinit*"},
    {NATIVE, "exit"},
};

static const FramePattern testing[] = {{"node:internal/test_runner/test", "run"}};

static const FramePattern booting[] = {
    {"node:internal/main/*", "*"},
    {"node:internal/bootstrap/*", V8_TOP_LEVEL},
};

// These show a start only on a stack without code of the program's: LoadEnvironment also runs the first ticks.
static const FramePattern initialising[] = {
    {NATIVE, "node::InitializeOncePerProcess*"},
    {NATIVE, "node::NodeMainInstance::NodeMainInstance*"},
    {NATIVE, "node::NewIsolate*"},
    {NATIVE, "node::NewContext*"},
    {NATIVE, "node::CreateIsolateData*"},
    {NATIVE, "node::*Create*Environment*"},
    {NATIVE, "node::LoadEnvironment*"},
};

static const FramePattern loading[] = {{"node:internal/modules/*", "*"}};

// Once uv_run has returned, Node waits here for V8's tasks, such as the optimising of fetch's WebAssembly.
static const FramePattern draining[] = {{NATIVE, "node::NodePlatform::DrainTasks*"}};

// Node puts this part of its own start off until the first use.
static const FramePattern fetch_module[] = {{"node:internal/deps/undici/undici", V8_TOP_LEVEL}};
static const FramePattern fetch_stub[] = {{"node:internal/process/*", "lazyUndici"},
                                          {"node:internal/bootstrap/*", "fetch"}};
static const FramePattern builtin_loader[] = {{"node:internal/bootstrap/*", "requireBuiltin"},
                                              {"node:internal/bootstrap/*", "nativeModuleRequire"}};

// These run the program's plugins and hooks before it listens.
static const char *const BOOT_PACKAGES[] = {"/avvio/", "/@nestjs/core/", NULL};
// Their workers wait for the next job in Atomics.wait, not in the loop.
static const char *const POOL_PACKAGES[] = {"/piscina/", "/tinypool/", NULL};

static bool is_of_package(const Frame *frame, const char *const *packages) {
  for (; frame->origin == ORIGIN_DEPENDENCY && frame->file && *packages; packages++)
    if (strstr(frame->file, *packages))
      return true;
  return false;
}

static bool awaits_job(const RuntimeStack *decoded, const Stack *stack) {
  for (uint32_t i = 0; decoded->notes & V8_NOTE_ATOMICS_WAIT && i < stack->depth; i++)
    if (frame_is_program(stack->frames[i]))
      return is_of_package(stack->frames[i], POOL_PACKAGES);
  return false;
}

// The C code under all JavaScript starts here. Further in, execSync runs a loop of its own.
static uint32_t under_javascript(const Stack *stack) {
  uint32_t i = stack->depth;
  while (i > 0 && stack->frames[i - 1]->language != LANGUAGE_JAVASCRIPT)
    i--;
  return i;
}

static bool is_in_loop(const Stack *stack) {
  return stack_matches(stack, under_javascript(stack), running_loop, G_N_ELEMENTS(running_loop));
}

static const char *find_phase(const RuntimeStack *decoded, const Stack *stack) {
  uint32_t first_native = under_javascript(stack);
  for (uint32_t i = 0; i < stack->depth; i++)
    for (size_t j = 0; j < G_N_ELEMENTS(phases); j++)
      if ((phases[j].frame.file != NATIVE || i >= first_native) && frame_matches(stack->frames[i], &phases[j].frame))
        return phases[j].phase;
  // uv_run calls pending callbacks itself, and in a stripped libuv the poll function has no name.
  if (decoded->frames->len == 0 || !is_in_loop(stack))
    return NULL;
  return decoded->notes & V8_NOTE_NEAR_UV_RUN ? "pending" : "poll";
}

static bool is_top_level(const Frame *frame) {
  return g_str_equal(frame->function, V8_TOP_LEVEL);
}

// It is the program's outermost function that tells: a module's top level, or something that was called back.
static Place place_of_program(const RuntimeStack *decoded, const Stack *stack, uint32_t outermost) {
  if (stack_matches(stack, outermost, loading, G_N_ELEMENTS(loading)))
    return PLACE_LOADING;
  return is_top_level(stack->frames[outermost]) && !(decoded->notes & V8_NOTE_RESUMED) ? PLACE_LOADING : PLACE_CALLBACK;
}

static Place find_place(const RuntimeStack *decoded, const Stack *stack) {
  if (HAS_ANY(stack, exiting) || (decoded->notes & V8_NOTE_EXIT_EVENT && !is_in_loop(stack)))
    return PLACE_EXITING;
  if (awaits_job(decoded, stack))
    return PLACE_IDLE;
  if (HAS_ANY(stack, testing))
    return PLACE_CALLBACK;
  if (HAS_ANY(stack, booting))
    return PLACE_BOOTING;
  for (uint32_t i = stack->depth; i-- > 0;)
    if (frame_is_program(stack->frames[i]))
      return place_of_program(decoded, stack, i);
  if (HAS_ANY(stack, loading))
    return PLACE_LOADING;
  if (decoded->resumes->len == 0 && HAS_ANY(stack, draining))
    return PLACE_DRAINING;
  // Node's own callbacks say nothing, as loading an ES module uses them too.
  return decoded->resumes->len == 0 && HAS_ANY(stack, initialising) ? PLACE_BOOTING : PLACE_UNKNOWN;
}

static bool loads_fetch(const Stack *stack) {
  for (uint32_t i = 1; i < stack->depth && !frame_is_program(stack->frames[i]); i++)
    if (IS_ANY(stack->frames[i], fetch_stub) && IS_ANY(stack->frames[i - 1], builtin_loader))
      return true;
  return HAS_ANY(stack, fetch_module);
}

// Modules that load, a module's own code, and a framework's work. A function of the user's may be anything, and what a
// timer, an immediate or a test calls is the program's work wherever it stands.
static bool may_be_boot(const RuntimeStack *decoded, const Stack *stack, const Description *description) {
  if (decoded->notes & V8_NOTE_TESTING || !g_strcmp0(description->phase, "timers") ||
      !g_strcmp0(description->phase, "check"))
    return false;
  bool has_program = false;
  bool has_user = false;
  for (uint32_t i = 0; i < stack->depth; i++) {
    const Frame *frame = stack->frames[i];
    if (!frame_is_program(frame))
      continue;
    if (is_of_package(frame, BOOT_PACKAGES) || (frame->origin == ORIGIN_USER && is_top_level(frame)))
      return true;
    has_program = true;
    has_user |= frame->origin == ORIGIN_USER;
  }
  return (has_program && !has_user) || HAS_ANY(stack, loading);
}

void v8_describe(const RuntimeStack *decoded, const Stack *merged, Description *description) {
  *description = (Description){.phase = find_phase(decoded, merged), .place = find_place(decoded, merged)};
  description->may_be_boot = may_be_boot(decoded, merged, description);
  v8_describe_operation(merged, description);
  if (description->place != PLACE_EXITING && loads_fetch(merged)) {
    description->place = PLACE_BOOTING;
    description->operation = "loading fetch";
  } else if (description->place == PLACE_DRAINING) {
    description->operation = "V8's background tasks";
  }
  if (decoded->notes & V8_NOTE_GC || HAS_ANY(merged, collecting))
    description->cause = CAUSE_GC;
  else if (decoded->notes & V8_NOTE_ATOMICS_WAIT)
    description->cause = CAUSE_LOCK;
}
