// The attributes of an instance of a plain Python class.
#pragma once

#include "stacks/cpython/objects.h"

// 0 when the instance has no such attribute of its own.
uint64_t object_attribute(const Heap *heap, uint64_t object, const char *name);
