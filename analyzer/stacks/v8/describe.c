#include "stacks/v8/describe.h"

#include "stacks/v8/names.h"
#include "stacks/v8/operation.h"
#include "stacks/v8/patterns.h"

#define HAS_ANY(stack, patterns) stack_matches(stack, 0, patterns, G_N_ELEMENTS(patterns))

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

// It is the program's outermost function that tells: a module's top level, or something that was called back.
static Place place_of_program(const Stack *stack, uint32_t outermost) {
  bool is_module = g_str_equal(stack->frames[outermost]->function, V8_TOP_LEVEL);
  return is_module || stack_matches(stack, outermost, loading, G_N_ELEMENTS(loading)) ? PLACE_LOADING : PLACE_CALLBACK;
}

static Place find_place(const RuntimeStack *decoded, const Stack *stack) {
  if (HAS_ANY(stack, exiting) || (decoded->notes & V8_NOTE_EXIT_EVENT && !is_in_loop(stack)))
    return PLACE_EXITING;
  if (HAS_ANY(stack, testing))
    return PLACE_CALLBACK;
  if (HAS_ANY(stack, booting))
    return PLACE_BOOTING;
  for (uint32_t i = stack->depth; i-- > 0;)
    if (frame_is_program(stack->frames[i]))
      return place_of_program(stack, i);
  if (HAS_ANY(stack, loading))
    return PLACE_LOADING;
  // Node's own callbacks say nothing, as loading an ES module uses them too.
  return decoded->resumes->len == 0 && HAS_ANY(stack, initialising) ? PLACE_BOOTING : PLACE_UNKNOWN;
}

void v8_describe(const RuntimeStack *decoded, const Stack *merged, Description *description) {
  *description = (Description){.phase = find_phase(decoded, merged), .place = find_place(decoded, merged)};
  v8_describe_operation(merged, description);
  if (decoded->notes & V8_NOTE_GC || HAS_ANY(merged, collecting))
    description->cause = CAUSE_GC;
  else if (decoded->notes & V8_NOTE_ATOMICS_WAIT)
    description->cause = CAUSE_LOCK;
}
