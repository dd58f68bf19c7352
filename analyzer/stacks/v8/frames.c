#include "stacks/v8/frames.h"

#include "common/arch.h"
#include "stacks/v8/code.h"
#include "stacks/v8/function.h"
#include "stacks/v8/names.h"

enum { EXIT_FIRST_ARGUMENT = 56, SEARCHED_WORDS = 40 };

typedef struct {
  V8Sites *sites;
  const V8Heap *heap;
  const V8Isolate *isolate;
  RuntimeStack *stack;
} Decoder;

static bool in_builtin(const Decoder *decoder, uint64_t pc) {
  return v8_isolate_has_builtin(decoder->isolate, pc);
}

static bool in_file(const Decoder *decoder, uint64_t pc) {
  Mapping mapping;
  return target_find_mapping(decoder->heap->capture->target, pc, &mapping) && mapping.path;
}

static bool is_generated(const Decoder *decoder, uint64_t pc) {
  return pc && !in_builtin(decoder, pc) && !in_file(decoder, pc);
}

static uint64_t slot(const Decoder *decoder, const V8Frame *frame, int offset) {
  return capture_word(decoder->heap->capture, frame->fp + offset);
}

static void add(const Decoder *decoder, RuntimeFrame frame, uint64_t stack_address) {
  frame.stack_address = stack_address;
  if (frame.script)
    v8_script_ref(frame.script);
  g_array_append_val(decoder->stack->frames, frame);
}

static const GArray *at_pc(const Decoder *decoder, V8Value shared, uint64_t pc, V8SiteKind kind) {
  return v8_sites_get(decoder->sites, decoder->heap, &(V8Site){.kind = kind, .shared = shared, .place = pc});
}

// The frame holds the offset as of the last call; while a bytecode runs, registers hold the present one.
static const GArray *in_interpreter(const Decoder *decoder, const V8Frame *frame, V8Value shared) {
  const Capture *capture = decoder->heap->capture;
  V8Value bytecode = slot(decoder, frame, V8_FP_BYTECODE);
  V8Value saved = slot(decoder, frame, V8_FP_BYTECODE_OFFSET);
  if (frame->fp + V8_FP_BYTECODE_OFFSET < capture->stack.address || !v8_is_smi(saved) || !v8_is_pointer(bytecode))
    return NULL;
  uint64_t first = decoder->heap->layout->version->bytecode.data - 1;
  uint64_t offset = v8_smi(saved) - first;
  if (frame->is_top && capture->registers.values[REGISTER_R12] == bytecode &&
      capture->registers.values[REGISTER_R9] - first < v8_field(decoder->heap, bytecode, V8_ARRAY_LENGTH) >> 32)
    offset = capture->registers.values[REGISTER_R9] - first;
  return v8_sites_get(decoder->sites, decoder->heap, &(V8Site){V8_SITE_BYTECODE, shared, bytecode, offset});
}

// The calls that V8 generates: e8 and a distance, or ff /2 with a register or an offset from one.
static bool follows_call(const Decoder *decoder, uint64_t address) {
  uint8_t before[6];
  if (v8_is_smi(address) || address >> 47 || address <= UINT16_MAX ||
      !capture_read(decoder->heap->capture, address - sizeof before, before, sizeof before))
    return false;
  return before[1] == 0xe8 || (before[4] == 0xff && (before[5] & 0xf8) == 0xd0) ||
         (before[3] == 0xff && (before[4] & 0xf8) == 0x50) || (before[0] == 0xff && (before[1] & 0xf8) == 0x90);
}

// The thread is in a callee that has no frame, so the return address into this function is near the top.
static const GArray *under_frameless_callee(const Decoder *decoder, const V8Frame *frame, V8Value shared) {
  Capture *capture = decoder->heap->capture;
  uint64_t end = MIN(frame->fp + V8_FP_FUNCTION, capture->stack.address + (uint64_t)SEARCHED_WORDS * V8_WORD);
  for (uint64_t at = capture->stack.address; at < end; at += V8_WORD) {
    uint64_t word = capture_word(capture, at);
    const GArray *frames = NULL;
    if (in_builtin(decoder, word))
      frames = in_interpreter(decoder, frame, shared);
    else if (follows_call(decoder, word) && is_generated(decoder, word))
      frames = at_pc(decoder, shared, word, V8_SITE_RETURN);
    if (frames)
      return frames;
  }
  return NULL;
}

static const GArray *locate(const Decoder *decoder, const V8Frame *frame, V8Value shared) {
  const GArray *frames = NULL;
  bool generated = is_generated(decoder, frame->pc);
  if (generated)
    frames = at_pc(decoder, shared, frame->pc, frame->is_top ? V8_SITE_PC : V8_SITE_RETURN);
  if (!frames && frame->is_top)
    frames = under_frameless_callee(decoder, frame, shared);
  if (!frames && frame->kind == V8_FRAME_FUNCTION)
    frames = in_interpreter(decoder, frame, shared);
  // Code that a frame returns to is its own or a copy of the interpreter, unless the function's address was reused.
  if (frames || (generated && !frame->is_top))
    return frames;
  return at_pc(decoder, shared, 0, V8_SITE_FUNCTION);
}

// The methods of strings that take either a string or a regular expression.
static bool runs_regexp(const Decoder *decoder, const V8Frame *frame, const Frame *called) {
  static const char *const methods[] = {"replace", "replaceAll", "split", NULL};
  if (called->file || called->origin != ORIGIN_RUNTIME || !g_strv_contains(methods, called->function))
    return false;
  int argument = frame->kind == V8_FRAME_FUNCTION ? V8_FP_FIRST_ARGUMENT : EXIT_FIRST_ARGUMENT;
  return v8_as(decoder->heap, slot(decoder, frame, argument), decoder->heap->layout->type.regexp);
}

static bool add_if_regexp(const Decoder *decoder, uint64_t pc, uint64_t stack_address) {
  V8Code code;
  if (!is_generated(decoder, pc) || !v8_code_find(decoder->heap, pc, &code) ||
      code.kind != decoder->heap->layout->version->code.regexp_kind)
    return false;
  add(decoder, v8_builtin_frame(V8_REGEXP), stack_address);
  return true;
}

static bool add_function(const Decoder *decoder, const V8Frame *frame) {
  // C code leaves anything in these slots.
  bool may_be_c = frame->pc && !in_builtin(decoder, frame->pc) && in_file(decoder, frame->pc);
  V8Value shared = may_be_c && !frame->is_top ? 0 : v8_shared_of(decoder->heap, frame->function);
  if (!shared) // in Node 18 the frame of a regular expression has no type
    return may_be_c || add_if_regexp(decoder, frame->pc, frame->fp);
  const GArray *frames = locate(decoder, frame, shared);
  for (guint i = 0; frames && i < frames->len; i++) {
    const RuntimeFrame *named = &g_array_index(frames, RuntimeFrame, i);
    if (runs_regexp(decoder, frame, &named->frame))
      add(decoder, v8_builtin_frame(V8_REGEXP), frame->fp);
    add(decoder, *named, frame->fp);
  }
  return frames != NULL;
}

static void add_entry(const Decoder *decoder, const V8Frame *frame) {
  if (frame->kind == V8_FRAME_MICROTASKS_ENTRY)
    add(decoder, v8_builtin_frame(V8_MICROTASKS), frame->fp);
  Registers caller = v8_entry_caller(decoder->heap, frame);
  g_array_append_val(decoder->stack->resumes, caller);
}

static bool add_frame(const Decoder *decoder, const V8Frame *frame) {
  switch (frame->kind) {
  case V8_FRAME_FUNCTION:
  case V8_FRAME_BUILTIN_EXIT:
    return add_function(decoder, frame);
  case V8_FRAME_STUB:
    // The top one is the native unwinder's, and a copy of the builtins that is in no file has no symbols.
    if (!frame->is_top && in_file(decoder, frame->pc))
      add(decoder, (RuntimeFrame){.native_pc = frame->pc}, frame->fp);
    return true;
  case V8_FRAME_WASM:
    if (is_generated(decoder, frame->pc))
      add(decoder, v8_builtin_frame(V8_WASM), frame->fp);
    return true;
  default:
    add_entry(decoder, frame);
    return true;
  }
}

void v8_frames_decode(V8Sites *sites, const V8Heap *heap, const V8Isolate *isolate, const GArray *walked,
                      RuntimeStack *stack) {
  Decoder decoder = {sites, heap, isolate, stack};
  bool all_read = true;
  g_array_set_clear_func(stack->frames, v8_frame_clear);
  // V8 calls a compiled regular expression as it calls C, so the chain of frames starts beyond it.
  if (walked->len > 0 && !g_array_index(walked, V8Frame, 0).is_top)
    add_if_regexp(&decoder, heap->capture->registers.values[REGISTER_PC], heap->capture->stack.address);
  for (guint i = 0; i < walked->len; i++) {
    const V8Frame *frame = &g_array_index(walked, V8Frame, i);
    if (all_read || !frame->function)
      all_read &= add_frame(&decoder, frame);
  }
  if (!all_read)
    g_array_set_size(stack->frames, 0);
}
