// Turns V8's physical frames into named ones.
#pragma once

#include "stacks/runtime.h"
#include "stacks/v8/sites.h"
#include "stacks/v8/walk.h"

// Adds the frames and the places where native unwinding resumes. If one function cannot be read it adds no frame,
// since its caller would take the blame.
void v8_frames_decode(V8Sites *sites, const V8Heap *heap, const V8Isolate *isolate, const GArray *walked,
                      RuntimeStack *stack);
