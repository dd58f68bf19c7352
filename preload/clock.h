// CLOCK_MONOTONIC at the price of the cycle counter. Each thread ties the counter to the real clock anew every
// millisecond, so that nothing drifts, and any long time ends with a true reading.
#pragma once

#include "common/arch.h"
#include "preload/hook.h"

typedef struct {
  uint64_t tied_cycles;
  uint64_t tied_ns;
  uint64_t valid_cycles; // how long the tie holds; 0 while the counter cannot be used
  uint64_t ns_per_cycle; // times 2^32
  uint64_t first_cycles;
  uint64_t first_ns;
} Clock;

uint64_t clock_tie(Clock *clock);

// How long the calling thread has waited for a core, or 0. Read here, as it may be gone before a starved recorder can.
uint64_t clock_runqueue_ns(void);

INLINE uint64_t clock_now(Clock *clock) {
  uint64_t cycles = cycle_counter() - clock->tied_cycles;
  return LIKELY(cycles < clock->valid_cycles) ? clock->tied_ns + (cycles * clock->ns_per_cycle >> 32)
                                              : clock_tie(clock);
}
