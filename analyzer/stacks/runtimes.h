// The runtimes whose frames can be read.
#pragma once

#include "stacks/runtime.h"

// Ends with NULL. The first that attaches to a process reads it.
extern const RuntimeReader *const runtime_readers[];
