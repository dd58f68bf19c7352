// Node's row in stacks/runtimes.c.
#pragma once

#include "stacks/runtime.h"

extern const RuntimeReader v8_reader;
