// Finds an executor's starvations in the comings and goings of its jobs.
#pragma once

#include "record/executor/queue.h"
#include "record/jobs/starvation.h"

typedef struct {
  Observed *process;
  uint32_t pool;
  Starvation *current; // or NULL
  GArray *finished;    // of StartedJob: those that ran while a job waited that may yet starve
  unsigned probes;     // of the holders, since the queue was last empty
  unsigned computing_probes;
} Starving;

// The state of the pool at a look.
typedef struct {
  const Queue *queue;
  const GArray *running; // of StartedJob
  bool is_full;          // a job that waits beside an idle worker waits for the GIL, and does not starve
  uint64_t now_ns;
} PoolState;

void starving_init(Starving *starving, Observed *process, uint32_t pool);
void starving_clear(Starving *starving);

// Call these for what a look has found, and then starving_update.
void starving_note_start(Starving *starving, const StartedJob *job, bool was_full);
void starving_note_finish(Starving *starving, const StartedJob *job);
void starving_note_probe(Starving *starving, bool is_computing);
void starving_update(Starving *starving, const PoolState *state);

// Sends the starvation that is under way, if one is. In any state but BLOCK_GROWING, that ends it.
void starving_send(Starving *starving, const PoolState *state, BlockState block_state);
