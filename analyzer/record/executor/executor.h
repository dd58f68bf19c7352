// Follows one ThreadPoolExecutor, and sends its records.
#pragma once

#include "record/executor/crew.h"
#include "record/executor/job.h"

typedef struct Executor Executor;

Executor *executor_new(Observed *process, uint32_t size, uint64_t start_ns);
void executor_free(Executor *executor);

typedef enum { ACTIVITY_IDLE, ACTIVITY_STEADY, ACTIVITY_CHANGED } Activity;

// `workers` holds the Hands of one executor. With none, what was running has finished, and this object is ready to
// stand for another executor of its size.
Activity executor_look(Executor *executor, const Heap *heap, const GPtrArray *workers, Look look);
void executor_flush(Executor *executor, uint64_t now_ns, bool is_end);
