// Names a walk's frames and puts a runtime's frames in their places among them.
#pragma once

#include "stacks/native/walk.h"

// Of a deeper stack, so many frames are kept at each end, with one marker between them.
enum { INNER_DEPTH = 256, OUTER_DEPTH = 64 };
#define OMITTED_FRAMES "[frames omitted]"

// Returns a new reference. The process is needed only for its rights and its view of the files.
const Stack *merge_stacks(const Walk *walk, const GArray *runtime_frames, Process *process);
