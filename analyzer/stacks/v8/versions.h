// Where each version of V8 keeps things, as byte offsets. docs/node.md says how to find them for a new one.
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
  int major, minor;
  struct {
    int self;                       // ThreadLocalTop's pointer to the isolate; builds move it by a few words
    int exit_fp, vm_state;          // from self
    int fast_call_fp, fast_call_pc; // of a call to C that makes no exit frame
    bool entry_saves_fast_call;
  } isolate;
  int function_shared;
  struct {
    int name, script, length;
  } shared;
  struct {
    int flags;
    int positions; // 0: they follow the names
    int locals;
  } scope;
  int script_source_url; // the source map's URL is next
  struct {
    int positions, data;
    // A digit for each opcode: its size in bytes, and how many of its operands a prefix widens.
    const char *sizes, *scalable_operands;
  } bytecode;
  struct {
    int data, positions, flags, size;
    int stream, start; // both 0: the instructions are inside the object, after `header` bytes
    int header;
    unsigned regexp_kind;
  } code;
  struct {
    int literals, shared, inlinings; // indexes into the deoptimisation data
  } deopt;
  struct {
    const char *operand_counts; // a digit for each opcode
    // The first opcode that begins a translation, of an interpreted frame, and of the two continuations that follow.
    unsigned begin, interpreted, continuation;
    bool is_plain; // no translation repeats another, and opcodes are signed
  } translation;
  int safepoint_count;        // in a safepoint table's header; the entries' format is next
  bool unsigned_code_offsets; // in position tables
} V8Version;

// NULL for a version that has no row.
const V8Version *v8_version_find(int major, int minor);
