// Makes starvations of spells. Long waits that overlap are one starvation, and the runs that overlap it are its
// holders. Look-ups that wait for their half of the pool have starvations of their own.
#pragma once

#include "record/observer.h"
#include "record/pool/kinds.h"
#include "record/pool/submitters.h"

typedef struct Starvations Starvations;

// Borrows all that it is given.
Starvations *starvations_new(Observed *process, uint32_t pool, const KindNames *kinds, const Submitters *submitters);
void starvations_free(Starvations *starvations);

// Each array holds Spells.
typedef struct {
  GArray *sealed;  // since the last reading
  GArray *growing; // and the running jobs
  GArray *queued;
  uint64_t now_ns;
  bool is_end;
} SpellReading;

// Sends each starvation that grows or has just ended.
void starvations_update(Starvations *starvations, const SpellReading *reading);
