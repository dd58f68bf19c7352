// Tells the code that started a loop from the callbacks that the loop runs.
#pragma once

#include "model/attribution.h"

// Whether a loop library's dispatch lies between the frame and the innermost one. Every callback runs under such a
// frame, so it says nothing of which one blocked.
bool frame_is_outside_dispatch(const Stack *stack, uint32_t index);

// Whether the dispatch seems to have made the call itself, as it does when a callback ends in a tail call.
bool blame_lost_its_callback(const Attribution *blame);
