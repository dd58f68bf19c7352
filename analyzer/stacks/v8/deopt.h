// Finds source positions in optimised code from its deoptimisation points, each of which says how to rebuild the
// interpreter's frames. V8's own stack traces come from these.
#pragma once

#include "stacks/v8/positions.h"

// Exact, for the return address of a call that may deoptimise.
bool v8_deopt_at_call(const V8Heap *heap, const V8Code *code, uint64_t pc_offset, V8Positions *positions);
// Those of the nearest such call or check.
bool v8_deopt_near(const V8Heap *heap, const V8Code *code, uint64_t pc_offset, V8Positions *positions);
