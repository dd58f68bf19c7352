#include "stacks/native/walk.h"

#include "common/arch.h"
#include "stacks/native/target_parts.h"
#include "stacks/native/unwind.h"

// Bounds the time that one sample takes, to some tens of milliseconds.
enum { MAX_STEPS = 1 << 17 };

typedef struct {
  Walk walk;
  Capture *capture;
  int64_t start_us;
  Registers registers;
  bool after_call;
  const GArray *resumes;
  guint next_resume;
} Walker;

// Each module is checked against the process once in a walk.
static Code find_code(Walker *walker, uint64_t pc) {
  GPtrArray *modules = walker->walk.modules;
  for (guint i = modules->len; i-- > 0;) {
    Module *module = modules->pdata[i];
    if (span_holds(module->region.span, pc))
      return (Code){.module = module};
  }
  Code code = address_space_find_code(target_address_space(walker->capture->target), pc, walker->start_us);
  if (code.module)
    g_ptr_array_add(modules, code.module);
  return code;
}

static NativeFrame frame_at(const Module *module, uint64_t pc) {
  return (NativeFrame){.module = module, .address = module && module->binary ? pc - module->bias : 0};
}

static void add_frame(Walker *walker, NativeFrame frame) {
  GArray *frames = walker->walk.frames;
  if (frames->len == 3 * WALK_END_DEPTH)
    g_array_remove_range(frames, WALK_END_DEPTH, WALK_END_DEPTH);
  g_array_append_val(frames, frame);
}

// A signal's handler can run on a stack that lies above the thread's own, and no runtime frame is inner to it.
static void leave_signal_stack(Walker *walker) {
  for (guint i = 0; i < walker->walk.frames->len; i++)
    g_array_index(walker->walk.frames, NativeFrame, i).stack_end = 0;
}

static uint64_t hash_kept(const Registers *registers) {
  if ((registers->known & CALLEE_SAVED_REGISTERS) != CALLEE_SAVED_REGISTERS)
    return 0;
  uint64_t hash = 0;
  for (int number = 0; number < REGISTER_COUNT; number++)
    if (CALLEE_SAVED_REGISTERS >> number & 1)
      hash = (hash ^ registers->values[number]) * 0x9E3779B97F4A7C15ULL;
  return hash | 1ULL << 63;
}

static UnwindResult step(Walker *walker) {
  uint64_t pc = walker->registers.values[REGISTER_PC] - walker->after_call;
  uint64_t sp = walker->registers.values[REGISTER_SP];
  Code code = find_code(walker, pc);
  if (!code.module && !code.generated)
    return UNWIND_STUCK;
  NativeFrame frame = frame_at(code.module, pc);
  frame.kept_registers = hash_kept(&walker->registers);
  UnwindStep taken = {UNWIND_STUCK};
  if (code.module && code.module->binary)
    taken = unwind_step(code.module->binary, frame.address, walker->capture, &walker->registers);
  frame.function_offset = taken.function_offset;
  frame.stack_end = walker->registers.values[REGISTER_SP];
  add_frame(walker, frame);
  if (taken.result == UNWIND_INTERRUPTED && frame.stack_end < sp)
    leave_signal_stack(walker);
  walker->after_call = taken.result != UNWIND_INTERRUPTED;
  return taken.result;
}

static bool resume(Walker *walker) {
  while (walker->next_resume < walker->resumes->len) {
    const Registers *registers = &g_array_index(walker->resumes, Registers, walker->next_resume++);
    if (registers->values[REGISTER_SP] > walker->registers.values[REGISTER_SP]) {
      walker->registers = *registers;
      walker->after_call = true;
      return true;
    }
  }
  return false;
}

static void place_runtime_frames(Walker *walker, const GArray *frames) {
  for (guint i = 0; i < frames->len; i++) {
    uint64_t pc = g_array_index(frames, RuntimeFrame, i).native_pc;
    if (!pc || g_hash_table_contains(walker->walk.named_by_runtime, (void *)pc))
      continue;
    NativeFrame frame = frame_at(find_code(walker, pc - 1).module, pc - 1);
    g_hash_table_insert(walker->walk.named_by_runtime, (void *)pc, g_memdup2(&frame, sizeof frame));
  }
}

Walk walk_stack(Capture *capture, const RuntimeStack *runtime) {
  Walker walker = {
      .walk = {.frames = g_array_new(false, false, sizeof(NativeFrame)),
               .named_by_runtime = g_hash_table_new_full(NULL, NULL, NULL, g_free),
               .modules = g_ptr_array_new_with_free_func((GDestroyNotify)module_unref)},
      .capture = capture,
      .start_us = g_get_monotonic_time(),
      .registers = capture->registers,
      .after_call = capture->after_call,
      .resumes = runtime->resumes,
  };
  for (unsigned steps = 0; steps < MAX_STEPS && !walker.walk.reaches_root; steps++) {
    UnwindResult result = step(&walker);
    if (result == UNWIND_STUCK && !resume(&walker))
      break;
    walker.walk.reaches_root = result == UNWIND_ROOT;
  }
  place_runtime_frames(&walker, runtime->frames);
  return walker.walk;
}

void walk_clear(Walk *walk) {
  g_clear_pointer(&walk->frames, g_array_unref);
  g_clear_pointer(&walk->named_by_runtime, g_hash_table_unref);
  g_clear_pointer(&walk->modules, g_ptr_array_unref);
}
