// Finds where on its value stack a frame keeps what it is calling. A running frame does not store the height of that
// stack, and the slots above its top hold stale pointers. But the height at each instruction follows from the bytecode.
#pragma once

#include "stacks/cpython/layout.h"

#include <glib.h>
#include <stdbool.h>

typedef struct {
  const Layout *layout;
  const GByteArray *code;
  const GByteArray *exception_table; // NULL in 3.10
  int32_t stack_size;
} Bytecode;

bool flow_is_call(Flow flow);

// Returns the slot, from the bottom of the value stack, that the call at `index` works on; -1 when it is no call or
// the bytecode cannot be followed.
int32_t bytecode_called_slot(const Bytecode *bytecode, int64_t index);
