// Decides when a thread that has just submitted a job stands still for a sample.
//
// The jobs that fill a pool are submitted before it is full, so each place is sampled the first time that it submits.
// Once its places are known, a program pays nothing.
#pragma once

#include "preload/pool/request.h"
#include "preload/thread.h"

// Call outside any lock.
void submitter_sample(SharedPool *pool, SharedThread *slot, uint32_t kind, uint32_t signature,
                      const FrameRecord *frame);
