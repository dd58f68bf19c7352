// Tells what kind of job a node of libuv's queue is. For one thread at a time, while libuv keeps the request alive.
#pragma once

#include "preload/pool/libuv.h"
#include "preload/pool/shared.h"

typedef struct {
  uint32_t kind; // an index into SharedPool.kinds
  LaneId lane;
  uintptr_t callback; // a function of the code that made the request, or 0
} JobRequest;

// Adds the kind to the pool's table if it is new. Returns false when the node is no request that is known. The Work
// around the node must be readable.
bool request_read(SharedPool *pool, const Node *node, JobRequest *request);
