// From a place in bytecode or machine code to places in the source, for each of V8's tiers.
#pragma once

#include "stacks/v8/code.h"

enum { V8_NO_POSITION = -1, V8_MAX_INLINED = 32 };

// The functions that one physical frame stands for, innermost first.
typedef struct {
  unsigned count;
  struct {
    V8Value shared;
    int32_t position; // in its script
  } calls[V8_MAX_INLINED];
} V8Positions;

int32_t v8_position_in_bytecode(const V8Heap *heap, V8Value bytecode, int64_t offset);

// `shared` is the function that the code belongs to. A return address stands for the call before it.
V8Positions v8_positions_in_code(const V8Heap *heap, const V8Code *code, V8Value shared, uint64_t pc, bool is_return);
