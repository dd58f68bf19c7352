// Makes the frame for a place in a function.
#pragma once

#include "stacks/runtime.h"
#include "stacks/v8/script.h"

// A frame that is the runtime's and has no file.
RuntimeFrame v8_builtin_frame(const char *name);

// The frame has a position and a reference to its script, but no line yet. With V8_NO_POSITION the position is the
// function's start. A builtin without a name has NULL for its function.
RuntimeFrame v8_function_frame(V8Scripts *scripts, const V8Heap *heap, V8Value shared, int32_t position);
// The clear function of an array of such frames.
void v8_frame_clear(void *frame);
