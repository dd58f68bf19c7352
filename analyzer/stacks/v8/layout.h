// One build of V8: its version's row, and the type numbers that its v8dbg_* symbols give.
#pragma once

#include "stacks/target.h"
#include "stacks/v8/versions.h"

// A number that the build does not have is V8_ABSENT, which equals no type.
enum { V8_ABSENT = -2, V8_EXIT_FRAME_KINDS = 8 };

typedef struct {
  const V8Version *version;
  struct {
    int first_function, shared, script, scope, debug_info, regexp, module_namespace, deferred_namespace;
    int code, instruction_stream, bytecode, bytes, trusted_bytes, interpreter_data;
    int async_function, promise, reaction, capability;
  } type;
  struct {
    int entry, construct_entry, stub, wasm;
    int exits[V8_EXIT_FRAME_KINDS]; // the first is that of a builtin written in C++
  } frame;
  int baseline_kind; // Maglev's is next
} V8Layout;

// Whether the process runs Node at all.
bool v8_is_present(Target *target);
// Returns why this V8 cannot be read, interned, or NULL.
const char *v8_layout_read(Target *target, V8Layout *layout);
