#include "stacks/v8/walk.h"

#include "common/arch.h"

enum { KEPT_INNER_FRAMES = 320, KEPT_OUTER_FRAMES = 128, MAX_STACK_BYTES = 64 << 20, MAX_FRAMES = 200000 };
// Slots of an entry frame, which say where JavaScript had called C before it, and of an exit frame.
enum { ENTRY_EXIT_FP = -64, ENTRY_FAST_CALL_FP = -72, ENTRY_FAST_CALL_PC = -80, EXIT_TARGET = 24 };

static uint64_t slot(const V8Heap *heap, uint64_t fp, int offset) {
  return capture_word(heap->capture, fp + offset);
}

static bool is_frame_above(uint64_t fp, uint64_t floor) {
  return fp > floor && fp - floor < MAX_STACK_BYTES && fp % V8_WORD == 0;
}

static bool marks(uint64_t marker, int type) {
  return type >= 0 && marker == 2 * (uint64_t)type;
}

static bool is_exit_frame(const V8Heap *heap, uint64_t fp) {
  uint64_t marker = slot(heap, fp, V8_FP_CONTEXT);
  for (int i = 0; i < V8_EXIT_FRAME_KINDS; i++)
    if (marks(marker, heap->layout->frame.exits[i]))
      return true;
  return false;
}

// The innermost frame that JavaScript left for C, in either of its two ways. fp is 0 when there is none.
static V8Frame last_exit(const V8Heap *heap, uint64_t floor, uint64_t exit_fp, uint64_t fast_fp, uint64_t fast_pc) {
  bool exited = is_frame_above(exit_fp, floor) && is_exit_frame(heap, exit_fp);
  if (is_frame_above(fast_fp, floor) && (!exited || fast_fp < exit_fp))
    return (V8Frame){.fp = fast_fp, .pc = fast_pc};
  return (V8Frame){.fp = exited ? exit_fp : 0};
}

static V8Frame caller_of(const V8Heap *heap, const V8Frame *frame) {
  if (frame->kind != V8_FRAME_ENTRY && frame->kind != V8_FRAME_MICROTASKS_ENTRY)
    return (V8Frame){.fp = slot(heap, frame->fp, 0), .pc = slot(heap, frame->fp, V8_FP_RETURN)};
  bool has_fast_call = heap->layout->version->isolate.entry_saves_fast_call;
  return last_exit(heap, frame->fp, slot(heap, frame->fp, ENTRY_EXIT_FP),
                   has_fast_call ? slot(heap, frame->fp, ENTRY_FAST_CALL_FP) : 0,
                   slot(heap, frame->fp, ENTRY_FAST_CALL_PC));
}

// A prologue has not yet pushed the slots that say what the frame is.
static bool is_half_built(const V8Heap *heap, uint64_t fp, uint64_t sp) {
  uint64_t marker = slot(heap, fp, V8_FP_CONTEXT);
  if (marks(marker, heap->layout->frame.entry) || marks(marker, heap->layout->frame.construct_entry))
    return fp + ENTRY_FAST_CALL_PC < sp;
  return fp + (marker & 1 ? V8_FP_FUNCTION : V8_FP_CONTEXT) < sp;
}

static V8Frame frame_in_registers(const V8Heap *heap) {
  const Registers *registers = &heap->capture->registers;
  uint64_t sp = registers->values[REGISTER_SP];
  V8Frame frame = {.is_top = true, .fp = registers->values[REGISTER_FP], .pc = registers->values[REGISTER_PC]};
  if (!(registers->known >> REGISTER_FP & 1) || !is_frame_above(frame.fp, sp - 1))
    return (V8Frame){0};
  return is_half_built(heap, frame.fp, sp) ? caller_of(heap, &frame) : frame;
}

static V8Frame frame_in_isolate(const V8Heap *heap, const V8Isolate *isolate) {
  const V8Version *version = heap->layout->version;
  return last_exit(heap, heap->capture->registers.values[REGISTER_SP],
                   slot(heap, isolate->self, version->isolate.exit_fp),
                   slot(heap, isolate->address, version->isolate.fast_call_fp),
                   slot(heap, isolate->address, version->isolate.fast_call_pc));
}

static void classify(const V8Heap *heap, const V8Isolate *isolate, V8FrameKind callee, V8Frame *frame) {
  const V8Layout *layout = heap->layout;
  uint64_t marker = slot(heap, frame->fp, V8_FP_CONTEXT);
  bool in_builtin = v8_isolate_has_builtin(isolate, frame->pc);
  frame->kind = V8_FRAME_OTHER;
  if (marker & 1) {
    frame->kind = V8_FRAME_FUNCTION;
    frame->function = slot(heap, frame->fp, V8_FP_FUNCTION);
  } else if (marks(marker, layout->frame.exits[0])) {
    frame->kind = V8_FRAME_BUILTIN_EXIT;
    frame->function = slot(heap, frame->fp, EXIT_TARGET);
  } else if (marks(marker, layout->frame.wasm)) {
    frame->kind = V8_FRAME_WASM;
  } else if (in_builtin && marks(marker, layout->frame.stub)) {
    frame->kind = V8_FRAME_STUB;
  } else if (in_builtin && (marks(marker, layout->frame.entry) || marks(marker, layout->frame.construct_entry))) {
    // Every other entry goes through a trampoline, whose frame has another type.
    frame->kind = callee == V8_FRAME_STUB ? V8_FRAME_MICROTASKS_ENTRY : V8_FRAME_ENTRY;
  }
}

// Returns whether the chain ended where it should, in an entry frame.
static bool follow(const V8Heap *heap, const V8Isolate *isolate, V8Frame frame, GArray *frames) {
  uint64_t floor = heap->capture->registers.values[REGISTER_SP] - 1;
  V8FrameKind last = V8_FRAME_OTHER;
  for (int count = 0; count < MAX_FRAMES && is_frame_above(frame.fp, floor); count++) {
    classify(heap, isolate, last, &frame);
    if (frame.kind != V8_FRAME_OTHER)
      g_array_append_val(frames, frame);
    last = frame.kind;
    floor = frame.fp;
    frame = caller_of(heap, &frame);
  }
  return last == V8_FRAME_ENTRY || last == V8_FRAME_MICROTASKS_ENTRY;
}

static V8Frame innermost_frame(const V8Heap *heap, const V8Isolate *isolate) {
  bool in_builtin = v8_isolate_has_builtin(isolate, heap->capture->registers.values[REGISTER_PC]);
  V8Frame exit = in_builtin ? (V8Frame){0} : frame_in_isolate(heap, isolate);
  return exit.fp ? exit : frame_in_registers(heap);
}

GArray *v8_walk(const V8Heap *heap, const V8Isolate *isolate) {
  GArray *frames = g_array_sized_new(false, false, sizeof(V8Frame), KEPT_OUTER_FRAMES);
  if (!follow(heap, isolate, innermost_frame(heap, isolate), frames))
    g_array_set_size(frames, 0);
  if (frames->len > KEPT_INNER_FRAMES + KEPT_OUTER_FRAMES)
    g_array_remove_range(frames, KEPT_INNER_FRAMES, frames->len - KEPT_INNER_FRAMES - KEPT_OUTER_FRAMES);
  return frames;
}

Registers v8_entry_caller(const V8Heap *heap, const V8Frame *entry) {
  // The registers that a C function must keep, by DWARF number, and where the entry frame saved them.
  static const struct {
    int number, offset;
  } saved[] = {{REGISTER_PC, V8_FP_RETURN}, {REGISTER_FP, 0}, {12, -24}, {13, -32}, {14, -40}, {15, -48}, {3, -56}};
  Registers registers = {.known = 1U << REGISTER_SP};
  registers.values[REGISTER_SP] = entry->fp + V8_FP_RETURN + V8_WORD;
  for (size_t i = 0; i < G_N_ELEMENTS(saved); i++) {
    registers.values[saved[i].number] = slot(heap, entry->fp, saved[i].offset);
    registers.known |= 1U << saved[i].number;
  }
  return registers;
}
