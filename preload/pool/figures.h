// Keeps the pool's figures as its jobs come and go. For one thread at a time.
#pragma once

#include "preload/clock.h"
#include "preload/pool/request.h"

typedef struct {
  SharedPool *shared;
  Clock clock;
  uint32_t running_lookups;
  uint64_t last_backlog_ns; // when a job was last held up, or ended a long wait
  uint64_t slice_start_ns;
} Figures;

// What a worker's thread keeps for itself.
typedef struct {
  SharedWorker *shared;
  LaneId lane;
  uint64_t gauge_ns; // a reading that has not been taken in yet, or 0
  bool is_gauged;
  float computing; // the share of its latest jobs' time that it spent on a core or waiting for one
} Worker;

void figures_submit(Figures *figures, const Node *node, const JobRequest *request, uint32_t signature);
void figures_cancel(Figures *figures, const Node *node, const JobRequest *request);
// Returns false when the pool has more workers than it was seen to create.
bool figures_start(Figures *figures, Worker *worker, const Node *node, const JobRequest *request);
// Returns false, and leaves the job running, when worker_gauge is due first.
bool figures_end(Figures *figures, Worker *worker);

// Reads the calling thread's time on a core or waiting for one. It makes system calls, so hold no lock.
void worker_gauge(Worker *worker);
