// An interpreter's threads, and the workers of concurrent.futures.ThreadPoolExecutor among them. The process runs on
// meanwhile, so any answer may be out of date.
#pragma once

#include "stacks/cpython/objects.h"

typedef struct {
  uint64_t state;
  uint64_t id; // unlike the state's address, never used twice
} PythonThread;

// Appends the main interpreter's PythonThreads. Returns false when they cannot be read.
bool threads_read(const Heap *heap, GArray *threads);

// What stays the same for as long as a worker lives.
typedef struct {
  uint64_t queue;         // which stands for its executor
  uint64_t item_variable; // the address of the variable that holds its work item
  uint32_t pool_size;     // 0 when the executor has been collected
  pid_t tid;              // as the process sees it
} Worker;

// Returns false when the thread is not a worker, or not yet.
bool worker_read(const Heap *heap, uint64_t thread_state, Worker *worker);
// Whose pool the thread works for, of those whose queues cannot be read: "anyio". NULL for any other thread.
const char *worker_of_other_pool(const Heap *heap, uint64_t thread_state);
// 0 when it is idle.
uint64_t worker_item(const Heap *heap, const Worker *worker);
