// Where one minor version of CPython keeps things. The rows are in versions/, which versions/print_row.py writes from
// each version's own headers. Fields are offsets in bytes; 0 means that the version has no such field, unless it is
// one that every version has.
#pragma once

#include <stdint.h>

typedef enum {
  FLOW_UNKNOWN, // such as an instruction that sys.monitoring has replaced
  FLOW_NEXT,
  FLOW_PREFIX, // EXTENDED_ARG
  FLOW_UNPACK, // UNPACK_EX, whose argument is two counts
  FLOW_END,
  FLOW_CALL,    // its result replaces what it calls
  FLOW_PRECALL, // 3.11: once specialised, does the work of the CALL that follows
  FLOW_WITH,    // calls __enter__ of the value on top
  FLOW_BRANCH,
  FLOW_JUMP,
} Flow;

// What an instruction does to the value stack and to the flow of control.
typedef struct {
  uint8_t flow;
  uint8_t caches;   // code units that follow it
  int8_t direction; // of its jump: 1, -1, or 0 when the argument is absolute
  int8_t jump_effect;
  // When it does not jump: effect + per_argument * argument + per_flag * popcount(argument & flags).
  int8_t effect;
  int8_t per_argument;
  int8_t per_flag;
  uint8_t flags;
} Instruction;

// The fields of the interpreter's state that move between patch releases, and that 3.13 and later publish.
typedef struct {
  uint64_t interpreters; // in _PyRuntime: the newest, and after it the main one
  uint64_t threads;
  uint64_t gc;
  uint64_t gc_collecting; // within gc
  uint64_t gil;           // a pointer to it
} InterpreterLayout;

typedef struct {
  unsigned minor;
  // Either the offsets themselves, or where _PyRuntime publishes them.
  InterpreterLayout interpreter;
  InterpreterLayout published;
  uint16_t gil_holder; // in _PyRuntime; later versions have thread.status
  uint16_t gil;        // in _PyRuntime; later versions have interpreter.gil
  struct {
    uint16_t last_holder, locked, switches;
  } lock; // the GIL
  struct {
    uint16_t previous, next, interpreter, frame, c_frame, context, status, id, pthread;
    uint32_t status_active; // a mask
  } thread;
  struct {
    uint16_t previous, frame;
  } c_frame; // one lies on the C stack for each call of the evaluation loop, up to 3.12
  struct {
    uint16_t previous, code, last_index, instruction, owner, locals;
  } frame;
  struct {
    uint16_t file, name, qualified_name, flags, first_line, line_table, exception_table, constants, names, local_names;
    uint16_t stack_size, local_count, cell_names, free_names;
    uint16_t bytecode_object; // 3.10; later versions keep the bytecode at the end of the code object
    uint16_t size;
  } code;
  struct {
    uint16_t ascii_data, compact_data;
  } string;
  uint16_t tuple_items, function_code, type_dict_offset, type_shared_keys;
  const Instruction *instructions;
  uint8_t instruction_of[256]; // by opcode
} Layout;

// NULL for a version that has no row.
const Layout *layout_for(unsigned minor);
