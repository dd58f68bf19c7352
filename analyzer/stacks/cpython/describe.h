// Says what a merged stack was doing, and where in the life of its loop.
#pragma once

#include "stacks/runtime.h"

void python_describe(const RuntimeStack *decoded, const Stack *merged, Description *description);
