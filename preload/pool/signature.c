#include "preload/pool/signature.h"

#include "preload/hints.h"
#include "preload/probe.h"

enum {
  NEAR_WORDS = 64, // hold libuv's own frames, and the return address into its caller
  MOST_FRAMES = 64,
  CONVINCING_FRAMES = 4,
  DEEPEST_STACK_BYTES = 8 << 20,
};

// What lies under the FrameRecord of a function that V8 interprets. Its return address is the interpreter's.
typedef struct {
  uint64_t bytecode_offset; // a small integer, in the upper half
  uint64_t bytecode;
  uint64_t argument_count;
  uint64_t function;
  uint64_t context;
} InterpretedFrame;

static __thread struct {
  uintptr_t readable_from; // up to the top of the stack
  Extent caller_code;
} seen;

static _Atomic uint64_t interpreter_address;
static _Atomic uint32_t last_serial;

static uint64_t mix(uint64_t hash, uint64_t word) {
  return (hash << 7 | hash >> 57) + word * 0x9e3779b97f4a7c15;
}

// A coroutine runs on a stack of its own, whose end is not known.
static bool is_on_own_stack(uintptr_t address, uintptr_t top) {
  if (top - address > DEEPEST_STACK_BYTES)
    return false;
  if (!seen.readable_from)
    seen.readable_from = top;
  while (seen.readable_from > address && probe_is_readable((const char *)seen.readable_from - 1, 1))
    seen.readable_from = (seen.readable_from - 1) / PAGE_BYTES * PAGE_BYTES;
  return seen.readable_from <= address;
}

static const uint64_t *end_of_near_words(const FrameRecord *frame, uintptr_t top) {
  const uint64_t *end = (const uint64_t *)frame + NEAR_WORDS;
  return (uintptr_t)end < top ? end : (const uint64_t *)top;
}

static const FrameRecord *frame_at(uint64_t address, const FrameRecord *inner, uintptr_t top) {
  bool is_frame = address > (uintptr_t)inner && address < top - sizeof(FrameRecord) && address % sizeof(void *) == 0;
  return is_frame ? (const FrameRecord *)address : NULL;
}

static bool starts_a_chain(const FrameRecord *frame, uintptr_t top) {
  for (unsigned i = 0; frame && i < CONVINCING_FRAMES; i++)
    frame = frame_at(frame->caller_fp, frame, top);
  return frame;
}

// Node and V8 keep frame pointers. A shared libuv may not, and then has saved its caller's somewhere near.
static const FrameRecord *find_chain(const FrameRecord *frame, uintptr_t top) {
  const uint64_t *end = end_of_near_words(frame, top);
  const FrameRecord *nearest = NULL;
  for (const uint64_t *word = (const uint64_t *)frame; word < end && (!nearest || word < &nearest->caller_fp); word++) {
    const FrameRecord *candidate = frame_at(*word, (const FrameRecord *)word, top);
    if (candidate && (!nearest || candidate < nearest) && starts_a_chain(candidate, top))
      nearest = candidate;
  }
  return nearest;
}

static bool looks_interpreted(const InterpretedFrame *frame) {
  return frame->context & frame->function & frame->bytecode & 1 && frame->argument_count < 1 << 16 &&
         !(uint32_t)frame->bytecode_offset && frame->bytecode_offset < 1ULL << 56;
}

// Compiled code may spill what looks like an interpreted frame, and changes from job to job. Only the interpreter
// returns to one address in different functions.
static uint64_t mix_javascript(uint64_t hash, const FrameRecord *frame, uintptr_t top) {
  uint64_t interpreter = atomic_load_explicit(&interpreter_address, memory_order_relaxed);
  uint64_t last_address = 0, last_bytecode = 0;
  const FrameRecord *caller = NULL;
  for (unsigned i = 0; i < MOST_FRAMES && (caller = frame_at(frame->caller_fp, frame, top)); i++, frame = caller) {
    uint64_t address = frame->return_address;
    const InterpretedFrame *interpreted = (const InterpretedFrame *)caller - 1;
    hash = mix(hash, address);
    if ((interpreter && address != interpreter) || !looks_interpreted(interpreted))
      continue;
    hash = mix(mix(hash, interpreted->bytecode), interpreted->bytecode_offset);
    if (!interpreter && address == last_address && interpreted->bytecode != last_bytecode)
      interpreter_address = interpreter = address;
    last_address = address;
    last_bytecode = interpreted->bytecode;
  }
  // Of the frames that are left, only the size counts.
  return caller ? mix(hash, top - (uintptr_t)frame) : hash;
}

// Without frame pointers, the return addresses are among the words that point into the code of the job's own maker.
static uint64_t mix_native(uint64_t hash, const FrameRecord *frame, uintptr_t top, uintptr_t callback) {
  if (!extent_holds(seen.caller_code, callback))
    seen.caller_code = probe_code(callback);
  Extent code = seen.caller_code;
  for (const uint64_t *word = (const uint64_t *)frame, *end = end_of_near_words(frame, top); word < end; word++)
    if (extent_holds(code, *word))
      hash = mix(hash, *word);
  return hash;
}

// Returns 0 when the stack does not show the place. Python's frames are not on it.
static uint64_t hash_place(const SharedThread *slot, const FrameRecord *frame, const JobRequest *request) {
  uintptr_t top = slot->stack_top;
  uintptr_t address = (uintptr_t)frame;
  if (hints_has_python() || !is_on_own_stack(address - sizeof(InterpretedFrame), top))
    return 0;
  if (!hints_has_v8())
    return mix_native(mix(request->kind, top - address), frame, top, request->callback);
  const FrameRecord *chain = find_chain(frame, top);
  return chain ? mix_javascript(request->kind, chain, top) : 0;
}

uint32_t signature_of(const SharedThread *slot, const FrameRecord *frame, const JobRequest *request) {
  uint64_t hash = hash_place(slot, frame, request);
  uint32_t signature = hash ? (uint32_t)(mix(0, hash ^ hash >> 32) >> 32) : ++last_serial;
  return signature == NO_SIGNATURE ? 1 : signature;
}
