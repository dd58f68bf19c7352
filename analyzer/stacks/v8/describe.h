// Says what a stack of Node is doing, in a Node developer's words.
#pragma once

#include "stacks/runtime.h"

void v8_describe(const RuntimeStack *decoded, const Stack *merged, Description *description);
