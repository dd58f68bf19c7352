// Gathers the holders and waiters of one starvation into groups, and sends its record. For any kind of pool. Times are
// CLOCK_MONOTONIC, as in observer.h.
#pragma once

#include "record/observer.h"

typedef struct {
  Observed *process;
  uint64_t id;
  uint32_t pool;
  uint64_t start_ns;
  uint64_t end_ns;
  bool lookups_only;
  double computing; // see StarvationRecord
  GArray *holders;
  GArray *waiters;
} Starvation;

Starvation *starvation_new(Observed *process, uint32_t pool, uint64_t start_ns);
// To send a starvation that grows: add the jobs that still run or wait to a copy, and send that.
Starvation *starvation_copy(const Starvation *starvation);
void starvation_free(Starvation *starvation);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Starvation, starvation_free)

// Jobs with the same kind, which is interned, and the same submitter add up. Holders are ordered by the time that they
// held workers, and waiters by their longest wait.
void starvation_add_holders(Starvation *starvation, JobGroup jobs, uint64_t held_ns);
void starvation_add_waiters(Starvation *starvation, JobGroup jobs);

void starvation_send(Starvation *starvation, BlockState state);
