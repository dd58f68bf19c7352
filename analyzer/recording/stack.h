// Frames and stacks are interned, so equal ones are the same pointer. Safe to call from any thread.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum { LANGUAGE_NATIVE, LANGUAGE_JAVASCRIPT, LANGUAGE_PYTHON, LANGUAGE_COUNT } Language;

// Whose code a frame is. The culprit is the innermost frame of the first origin that a stack has.
typedef enum {
  ORIGIN_USER,
  ORIGIN_DEPENDENCY, // node_modules, site-packages, crates, the system's shared libraries
  ORIGIN_RUNTIME,    // libc, the interpreter, `node:` modules, standard libraries
  ORIGIN_COUNT
} Origin;

// Text that is not known is NULL, and a number that is not known is 0.
typedef struct {
  const char *function;
  const char *file;
  const char *module;       // base name of the ELF file
  const char *build_id;     // hex
  uint64_t offset;          // ELF address to look up in a debug file; a return address is stored less one
  uint64_t function_offset; // ELF address of the function's start, which groups the frames of a stripped binary
  uint32_t line;
  uint32_t fingerprint; // tells anonymous functions of one file apart, and survives edits that only move lines
  Language language;
  Origin origin;
  bool unmapped; // its script names a source map that could not be read, so the place is in generated code
  bool inlined;  // into the next frame
} Frame;

typedef struct {
  uint32_t depth;
  const Frame *frames[]; // innermost first
} Stack;

// Copies the text, made valid UTF-8, for as long as the process lives. Accepts NULL.
const char *text_intern(const char *text);

// Copies the frame and its text, made valid UTF-8. The result lives as long as the process.
const Frame *frame_intern(const Frame *frame);
// NULL unless an equal frame has been interned.
const Frame *frame_find(const Frame *frame);

// Returns a new reference.
const Stack *stack_intern(const Frame *const *frames, uint32_t depth);
// Both accept NULL.
const Stack *stack_ref(const Stack *stack);
void stack_unref(const Stack *stack);
