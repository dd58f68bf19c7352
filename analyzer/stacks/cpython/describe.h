// Says what a merged stack was doing, and where in the life of its loop.
#pragma once

#include "stacks/cpython/frames.h"

// Whether the RuntimeFrames are those of a wait in one of the standard library's own loops.
bool python_waits_as_helper(const GArray *frames);
// Whether the innermost of these RuntimeFrames waits through Python's select module, with no loop's dispatch among
// them. uvloop's shows only in the native frames.
bool python_may_wait_bare(const GArray *frames, Notes notes);

void python_describe(const RuntimeStack *decoded, const Stack *merged, Description *description);
