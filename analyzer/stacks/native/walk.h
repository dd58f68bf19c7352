// The native frames of a capture, as places in binaries. They need neither the process nor the capture afterwards.
#pragma once

#include "stacks/native/module.h"
#include "stacks/runtime.h"

// Of a deeper stack, this many innermost frames are kept, and at least as many outermost.
enum { WALK_END_DEPTH = 512 };

typedef struct {
  const Module *module; // NULL in generated code
  uint64_t address;     // in the binary; a return address is stored less one
  uint64_t function_offset;
  // Runtime frames below this stack address are inner to this frame. Where the frame's size is not known, it is sp.
  uint64_t stack_end;
  uint64_t kept_registers; // a hash of those that calls preserve; 0 unless all are known
} NativeFrame;

typedef struct {
  GArray *frames; // of NativeFrame, innermost first
  bool reaches_root;
  GHashTable *named_by_runtime; // RuntimeFrame.native_pc -> NativeFrame
  GPtrArray *modules;           // keeps them open
} Walk;

// Goes on from the runtime's `resumes` wherever the tables end.
Walk walk_stack(Capture *capture, const RuntimeStack *runtime);
void walk_clear(Walk *walk);
