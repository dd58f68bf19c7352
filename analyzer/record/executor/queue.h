// Follows an executor's queue from look to look. A look costs in proportion to what has changed, not to its length.
#pragma once

#include "record/executor/job.h"

typedef struct {
  GArray *jobs;    // of Job, oldest first
  guint first;     // those before it have left
  guint named;     // so many at the front have their kind
  uint64_t length; // which may be more than it has jobs for
} Queue;

void queue_init(Queue *queue);
void queue_clear(Queue *queue);

// Appends the jobs that have left to `started`, as StartedJobs. Changes nothing when the queue cannot be read, and
// returns false. An object of 0 is an empty queue. `heap` is this look's; the queue is read anew, after it.
bool queue_update(Queue *queue, Target *target, const Heap *heap, uint64_t object, Look look, GArray *started);

static inline guint queue_count(const Queue *queue) {
  return queue->jobs->len - queue->first;
}

static inline Job *queue_job(const Queue *queue, guint position) {
  return &g_array_index(queue->jobs, Job, queue->first + position);
}
