// Shadows one of libuv's two queues, to know when each job was submitted and from where, in bounded memory. Up to
// BATCH_COUNT jobs are known one by one. Beyond that, neighbours that were submitted close together share a batch.
#pragma once

#include "preload/pool/shared.h"

// `job` is a batch of one.
void lane_push(Lane *lane, const Batch *job);

// A worker has taken this job. Returns it as a batch of one, whose kind is KIND_OTHER if its batch was mixed.
Batch lane_pop(Lane *lane, uint64_t node, uint64_t now_ns);

// The job was cancelled. Returns false when it was not queued, as libuv lets a job be cancelled twice. Sets `job` to a
// batch of one, or of none when its place in the lane is not known.
bool lane_remove(Lane *lane, uint64_t node, Batch *job);
