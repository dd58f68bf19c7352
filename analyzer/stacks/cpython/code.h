// What a code object says of its function.
#pragma once

#include "stacks/cpython/objects.h"

typedef struct {
  const char *name; // interned
  const char *file; // interned
  uint32_t fingerprint;
  bool is_coroutine;
  int32_t first_line;
  GByteArray *line_table; // may be NULL
} Code;

// NULL when there is no code object at the address.
Code *code_read(const Heap *heap, uint64_t address);
void code_free(Code *code);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Code, code_free)

// 0 when it is not known.
uint32_t code_line(const Heap *heap, const Code *code, int64_t index);
// Whether the address is that of the code that the interpreter itself runs after an __init__.
bool code_is_shim(const Heap *heap, uint64_t address);
