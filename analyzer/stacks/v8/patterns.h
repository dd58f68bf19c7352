// Picks out frames of the runtime for the tables that describe a stack.
#pragma once

#include "recording/stack.h"

// Both are patterns of fnmatch. The file is NATIVE for C and C++, and BUILTIN for what V8 itself provides. A JavaScript
// function matches with or without the qualifier that V8 infers for it, as in process.exit.
typedef struct {
  const char *file;
  const char *function;
} FramePattern;

#define NATIVE NULL
#define BUILTIN ""

bool frame_matches(const Frame *frame, const FramePattern *pattern);
bool frame_matches_any(const Frame *frame, const FramePattern *patterns, size_t count);
// Whether any frame from `first` outwards matches any pattern.
bool stack_matches(const Stack *stack, uint32_t first, const FramePattern *patterns, size_t count);

// JavaScript of the user's or of a dependency's.
bool frame_is_program(const Frame *frame);
const char *frame_bare_name(const Frame *frame);
