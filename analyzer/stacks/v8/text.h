// Reads V8's strings, whatever their representation. Lengths and indexes count UTF-16 units.
#pragma once

#include "stacks/v8/heap.h"

// 0 for a value that is no string. During a collection, a large string can have a length and yet not be readable.
uint32_t v8_text_length(const V8Heap *heap, V8Value string);
// All or nothing.
bool v8_text_read(const V8Heap *heap, V8Value string, uint32_t from, uint32_t count, gunichar2 *units);
// Where a unit lies now, or 0.
uint64_t v8_text_address(const V8Heap *heap, V8Value string, uint32_t index);
// The first `limit` units as UTF-8. NULL for an empty string and for one that cannot be read.
char *v8_text_dup(const V8Heap *heap, V8Value string, uint32_t limit);
