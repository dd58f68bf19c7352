// Says what a merged stack was doing, and where in the life of its loop.
#pragma once

#include "stacks/runtime.h"

// Whether the RuntimeFrames are those of a wait in one of the standard library's own loops.
bool python_waits_as_helper(const GArray *frames);

void python_describe(const RuntimeStack *decoded, const Stack *merged, Description *description);
