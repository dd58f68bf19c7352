// The CPython that a process runs: its version's layout, and the addresses that it exports.
#pragma once

#include "stacks/cpython/layout.h"
#include "stacks/target.h"

typedef enum {
  TYPE_BYTES,
  TYPE_C_FUNCTION,
  TYPE_C_METHOD,
  TYPE_CODE,
  TYPE_DICT,
  TYPE_FLOAT,
  TYPE_FUNCTION,
  TYPE_INT,
  TYPE_LIST,
  TYPE_METHOD,
  TYPE_METHOD_DESCRIPTOR,
  TYPE_STRING,
  TYPE_TUPLE,
  TYPE_TYPE,
  TYPE_COUNT
} Type;

typedef struct {
  const char *trouble; // why it cannot be read, interned. When set, no other field is of use
  const Layout *layout;
  InterpreterLayout state;
  uint64_t runtime; // _PyRuntime
  uint64_t none;
  uint64_t types[TYPE_COUNT];
} Interpreter;

// Returns false when the process has no CPython in it.
bool interpreter_find(Target *target, Interpreter *interpreter);
