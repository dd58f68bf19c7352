// The machine code that V8 has generated, and the bytecode that it came from.
#pragma once

#include "stacks/v8/heap.h"

typedef struct {
  V8Value object;
  Span instructions;
  V8Value data;      // for baseline code its bytecode; for optimised code its deoptimisation data
  V8Value positions; // for baseline code a table of bytecode offsets; for optimised code one of source positions
  uint64_t kind;
} V8Code;

bool v8_code_read(const V8Heap *heap, V8Value object, V8Code *code);
// Searches backwards for the header, so an address that is not in generated code costs up to a megabyte of reading.
bool v8_code_find(const V8Heap *heap, uint64_t pc, V8Code *code);

bool v8_code_is_baseline(const V8Heap *heap, const V8Code *code);
bool v8_code_is_maglev(const V8Heap *heap, const V8Code *code);
// Whether it was compiled from this SharedFunctionInfo.
bool v8_code_belongs_to(const V8Heap *heap, const V8Code *code, V8Value shared);
// A SharedFunctionInfo that optimised code has inlined, or 0.
V8Value v8_code_inlined(const V8Heap *heap, const V8Code *code, int64_t literal);

// The bytecode of a SharedFunctionInfo, or 0.
V8Value v8_bytecode_of(const V8Heap *heap, V8Value shared);
