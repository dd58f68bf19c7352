// Tells whether a thread is collecting garbage, from the interpreter's state: a stripped one has no symbol for it.
#pragma once

#include "stacks/capture.h"
#include "stacks/cpython/objects.h"

bool thread_holds_gil(const Heap *heap, uint64_t thread_state);
// `native` is the thread's stack memory inside its innermost Python frame.
bool thread_is_collecting(const Heap *heap, uint64_t thread_state, const Registers *registers, Span native);
