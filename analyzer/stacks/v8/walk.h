// Follows the chain of V8's frames. Reads only the stack and the isolate's fields, so it is fit for the pause.
#pragma once

#include "stacks/v8/isolate.h"

typedef enum {
  V8_FRAME_FUNCTION,     // of JavaScript, or of a builtin that is called like it
  V8_FRAME_BUILTIN_EXIT, // the call of a builtin written in C++
  V8_FRAME_STUB,
  V8_FRAME_WASM,
  V8_FRAME_ENTRY, // C++ called JavaScript
  V8_FRAME_MICROTASKS_ENTRY,
  V8_FRAME_OTHER,
} V8FrameKind;

// Slots, from the frame pointer.
enum {
  V8_FP_CONTEXT = -8, // or the frame's type
  V8_FP_FUNCTION = -16,
  V8_FP_BYTECODE = -32,
  V8_FP_BYTECODE_OFFSET = -40,
  V8_FP_RETURN = 8,
  V8_FP_RECEIVER = 16,
  V8_FP_FIRST_ARGUMENT = 24,
};

typedef struct {
  V8FrameKind kind;
  bool is_top; // the frame pointer is the register's, so pc is no return address and may be in a frameless callee
  uint64_t fp;
  uint64_t pc;
  V8Value function; // for the first two kinds
} V8Frame;

// Innermost first, and of a very deep stack both ends. Empty when the thread runs no JavaScript or the chain is in
// doubt. May start with frames of C code that only look like V8's.
GArray *v8_walk(const V8Heap *heap, const V8Isolate *isolate);

// The registers of the C++ function that made an entry frame.
Registers v8_entry_caller(const V8Heap *heap, const V8Frame *entry);
