// Names what the culprit called.
#pragma once

#include "stacks/runtime.h"

// Sets the operation, and the cause where the operation has one.
void v8_describe_operation(const Stack *stack, Description *description);
