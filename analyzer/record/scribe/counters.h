// Reads what the library counts for a thread, its short iterations and its blocking calls, and sends what is new.
#pragma once

#include "record/sighting.h"

typedef struct Counters Counters;

Counters *counters_new(SharedThread *slot);
void counters_free(Counters *counters);

// The stack goes out with the tally's next record.
void counters_take_caller(Counters *counters, uint64_t tally, const Stack *stack);
// With `covers_idling`, also sends a stretch in which nothing happened.
void counters_flush(Counters *counters, uint32_t loop, uint64_t now_ns, bool covers_idling);
