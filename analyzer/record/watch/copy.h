// Copies what a thread that stands still has published, and its stack.
#pragma once

#include "record/watch/watch.h"

// Returns false when the thread is in no hooked call.
bool copy_mark(const SharedThread *slot, Mark *mark);
// Whether it is still in that same call, so that what was copied meanwhile is good.
bool copy_mark_holds(const SharedThread *slot, const Mark *mark);

// All that /proc tells of a sleeper.
Registers copy_some_registers(uint64_t pc, uint64_t sp);

// Both return NULL, and record the gap, when the process may not be read.
Trace *copy_stack(const Watch *watch, const Registers *registers, bool after_call);
Trace *copy_stack_above_hook(const Watch *watch, uint64_t frame);
// Accepts NULL.
void copy_discard(Trace *trace);
