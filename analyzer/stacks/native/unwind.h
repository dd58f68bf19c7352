// One step from a frame to its caller, by the binary's unwind table and by nothing else.
#pragma once

#include "stacks/capture.h"
#include "stacks/native/binary.h"

typedef enum {
  UNWIND_STUCK, // no table covers the pc, or it asks for a register or memory that is not known
  UNWIND_CALLER,
  UNWIND_INTERRUPTED, // the frame was a signal's, so the new pc is not a return address
  UNWIND_ROOT,        // the table says that there is no caller
} UnwindResult;

typedef struct {
  UnwindResult result;
  uint64_t function_offset; // 0 when no table covers the pc
} UnwindStep;

// `address` is the ELF address of the pc, less one if that is a return address. Unless the step is stuck or at the
// root, the registers become the caller's.
UnwindStep unwind_step(Binary *binary, uint64_t address, Capture *capture, Registers *registers);

// The code that the table's entry for the address covers. Empty when there is none.
Span unwind_function_at(Binary *binary, uint64_t address);
