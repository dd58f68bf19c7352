#include "stacks/trace.h"

#include "stacks/native/flow.h"
#include "stacks/native/merge.h"
#include "stacks/native/target_parts.h"
#include "stacks/runtimes.h"
#include "stacks/script_names.h"

struct Tracer {
  Target *target;
  const RuntimeReader *runtime;
  void *state; // the runtime's
};

struct Trace {
  Tracer *tracer;
  Capture *capture; // until it is decoded
  RuntimeStack runtime;
  Walk walk;
};

Tracer *tracer_new(Target *target) {
  Tracer *tracer = g_atomic_rc_box_new0(Tracer);
  tracer->target = target_ref(target);
  address_space_learn(target_address_space(target));
  for (const RuntimeReader *const *reader = runtime_readers; *reader && !tracer->runtime; reader++)
    if ((tracer->state = (*reader)->attach(target)))
      tracer->runtime = *reader;
  return tracer;
}

Tracer *tracer_ref(Tracer *tracer) {
  return g_atomic_rc_box_acquire(tracer);
}

static void tracer_clear(void *box) {
  Tracer *tracer = box;
  if (tracer->runtime)
    tracer->runtime->detach(tracer->state);
  target_unref(tracer->target);
}

void tracer_unref(Tracer *tracer) {
  if (tracer)
    g_atomic_rc_box_release_full(tracer, tracer_clear);
}

const RuntimeReader *tracer_runtime(const Tracer *tracer) {
  return tracer->runtime;
}

const char *tracer_trouble(const Tracer *tracer) {
  return tracer->runtime ? tracer->runtime->trouble(tracer->state) : NULL;
}

Trace *trace_copy(Tracer *tracer, const Registers *registers, bool after_call, uint64_t stack_top,
                  const RuntimeHints *hints) {
  Capture *capture = capture_new(tracer->target, registers, stack_top, hints);
  if (!capture)
    return NULL;
  capture->after_call = after_call;
  Trace *trace = g_new0(Trace, 1);
  trace->tracer = tracer_ref(tracer);
  trace->capture = capture;
  if (tracer->runtime)
    tracer->runtime->copy(tracer->state, capture);
  return trace;
}

// Unwinding here, not later, tells which libraries must be checked and opened while the process is still there.
void trace_decode(Trace *trace) {
  Tracer *tracer = trace->tracer;
  trace->runtime.frames = g_array_new(false, false, sizeof(RuntimeFrame));
  trace->runtime.resumes = g_array_new(false, false, sizeof(Registers));
  if (tracer->runtime)
    tracer->runtime->decode(tracer->state, trace->capture, &trace->runtime);
  trace->walk = walk_stack(trace->capture, &trace->runtime);
  process_note_identity(target_process(tracer->target));
  g_clear_pointer(&trace->capture, capture_free);
}

bool trace_is_helper(const Trace *trace) {
  return trace->runtime.is_helper;
}

bool trace_may_be_bare(const Trace *trace) {
  return trace->runtime.may_be_bare;
}

void trace_note_call(Trace *trace, const char *name) {
  trace->runtime.call = name;
}

// Takes the stack.
static const Stack *excuse_starters(const Stack *stack, uint32_t count) {
  if (!count)
    return stack;
  g_autofree const Frame **frames = g_memdup2(stack->frames, stack->depth * sizeof(void *));
  for (uint32_t i = stack->depth - count; i < stack->depth; i++) {
    Frame excused = *frames[i];
    excused.origin = ORIGIN_RUNTIME;
    if (frames[i]->origin != ORIGIN_RUNTIME)
      frames[i] = frame_intern(&excused);
  }
  const Stack *result = stack_intern(frames, stack->depth);
  stack_unref(stack);
  return result;
}

// Takes the stack.
static const Stack *add_holder(const Stack *stack, const GArray *holder) {
  g_autoptr(GPtrArray) frames = g_ptr_array_new();
  for (guint i = 0; i < holder->len; i++)
    g_ptr_array_add(frames, (void *)script_frame_keep(&g_array_index(holder, RuntimeFrame, i).frame));
  for (uint32_t i = 0; i < stack->depth; i++)
    g_ptr_array_add(frames, (void *)stack->frames[i]);
  const Stack *result = stack_intern((const Frame *const *)frames->pdata, frames->len);
  stack_unref(stack);
  return result;
}

NamedTrace trace_name(Trace *trace) {
  Tracer *tracer = trace->tracer;
  if (tracer->runtime && tracer->runtime->refine)
    tracer->runtime->refine(tracer->state, &trace->runtime);
  NamedTrace named = {.stack = merge_stacks(&trace->walk, trace->runtime.frames, target_process(tracer->target)),
                      .reaches_root = trace->walk.reaches_root,
                      .callback = trace->runtime.callback,
                      .task = trace->runtime.task,
                      .timer_stamp = trace->runtime.timer_stamp};
  if (tracer->runtime)
    tracer->runtime->describe(&trace->runtime, named.stack, &named.description);
  named.stack = excuse_starters(named.stack, named.description.starter_count);
  if (named.description.blames_holder)
    named.stack = add_holder(named.stack, trace->runtime.holder);
  return named;
}

uint64_t trace_identify_call(const Trace *trace, const Frame *caller) {
  for (guint i = trace->walk.frames->len; i-- > 0;) {
    const NativeFrame *frame = &g_array_index(trace->walk.frames, NativeFrame, i);
    if (frame->address == caller->offset && frame->module && !g_strcmp0(frame->module->name, caller->module))
      return frame->kept_registers;
  }
  return 0;
}

Answer trace_leads_back(const Trace *wait, const Stack *sample) {
  return flow_leads_back(&wait->walk, sample);
}

void trace_free(Trace *trace) {
  if (!trace)
    return;
  capture_free(trace->capture);
  g_clear_pointer(&trace->runtime.frames, g_array_unref);
  g_clear_pointer(&trace->runtime.resumes, g_array_unref);
  g_clear_pointer(&trace->runtime.holder, g_array_unref);
  walk_clear(&trace->walk);
  tracer_unref(trace->tracer);
  g_free(trace);
}
