#pragma once

#include <stdbool.h>

#include "common/hints.h"

// Fills in the calling thread's hints. One that is no longer known keeps its last value.
void hints_refresh(RuntimeHints *hints);

// Whether the process holds the real runtime, and not an imitation of its interface.
bool hints_has_v8(void);
bool hints_has_python(void);
