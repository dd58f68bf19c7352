// Recognises libuv's pool as it starts, with no help from symbols. One thread reads UV_THREADPOOL_SIZE, initialises a
// static mutex, links three static list heads near it to themselves, and creates the workers. A program that never
// reads that variable is never searched.
#pragma once

#include "preload/pool/libuv.h"

typedef enum {
  THREAD_UNRELATED,
  THREAD_FIRST_WORKER,
  THREAD_NEXT_WORKER,
  THREAD_OF_UNKNOWN_POOL,
} NewThread;

void discovery_note_size_read(void);
void discovery_note_mutex(void *mutex);

// Call before the thread is created. Sets the layout for THREAD_FIRST_WORKER.
NewThread discovery_note_thread(uintptr_t routine, uintptr_t argument, PoolLayout *layout);

// The calling thread has gone on to use the pool, so any thread that it creates from now on is no worker.
void discovery_finish(void);
