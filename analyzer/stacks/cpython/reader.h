// Reads the frames of CPython 3.10 to 3.14.
#pragma once

#include "stacks/runtime.h"

extern const RuntimeReader cpython_reader;
