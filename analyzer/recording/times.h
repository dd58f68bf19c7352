// Arithmetic on the times in records.
#pragma once

#include "recording/records.h"

static inline uint64_t time_own_ns(const TimeSplit *time) {
  return time->cpu_ns + time->gc_ns + time->wait_ns;
}

static inline uint64_t time_total_ns(const TimeSplit *time) {
  return time_own_ns(time) + time->runqueue_ns + time->stopped_ns;
}

static inline void time_add(TimeSplit *sum, const TimeSplit *time) {
  sum->cpu_ns += time->cpu_ns;
  sum->gc_ns += time->gc_ns;
  sum->wait_ns += time->wait_ns;
  sum->runqueue_ns += time->runqueue_ns;
  sum->stopped_ns += time->stopped_ns;
}

// Time that the record does not place is the block's own.
static inline TimeSplit block_time(const BlockRecord *block) {
  TimeSplit time = block->time;
  time.wait_ns += block->duration_ns - MIN(block->duration_ns, time_total_ns(&time));
  return time;
}

static inline uint64_t starvation_max_wait_ns(const StarvationRecord *starvation) {
  uint64_t max_ns = 0;
  for (uint32_t i = 0; i < starvation->waiter_count; i++)
    max_ns = MAX(max_ns, starvation->waiters[i].longest_ns);
  return max_ns;
}
