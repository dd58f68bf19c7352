// Keeps the pool's figures as its jobs come and go. For one thread at a time.
#pragma once

#include "preload/pool/request.h"

typedef struct {
  SharedPool *shared;
  uint32_t running_lookups;
  uint64_t last_backlog_ns; // when a job was last held up
  uint64_t slice_start_ns;
} Figures;

// What a worker's thread keeps for itself.
typedef struct {
  SharedWorker *shared;
  LaneId lane;
  bool is_gauged;
  float computing; // the share of its latest jobs' time that it spent on a core or waiting for one
} Worker;

void figures_submit(Figures *figures, const Node *node, const JobRequest *request, uint32_t signature);
void figures_cancel(Figures *figures, const Node *node, const JobRequest *request);
// Returns false when the pool has more workers than it was seen to create.
bool figures_start(Figures *figures, Worker *worker, const Node *node, const JobRequest *request);
void figures_end(Figures *figures, Worker *worker);

// Call as the worker's job ends, outside any lock: now and then it makes a few system calls.
void worker_gauge(Worker *worker, uint64_t now_ns);
