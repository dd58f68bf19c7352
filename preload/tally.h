// Sums a loop's blocking calls by name and target, in a table of fixed size.
#pragma once

#include "preload/thread.h"

// Now and then also has the caller above `frame` sampled.
void tally_add(SharedThread *slot, const CallName *name, const char *target, uint64_t duration_ns,
               const FrameRecord *frame);
