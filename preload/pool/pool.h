// Follows libuv's thread pool through the mutexes that it locks, and only ever reads its memory.
//
//   submit   lock(pool)  add to a list's tail                unlock(pool)
//   start    lock(pool)  take a list's front                 unlock(pool)
//   end      lock(loop)  by the worker that took the job
//   cancel   lock(pool) lock(loop) unlock(loop) unlock(pool), and if that worked, lock(loop) add to its tail
//   unlock(loop)
#pragma once

#include <threads.h>

#include "common/arch.h"
#include "preload/hook.h"
#include "preload/pool/figures.h"
#include "preload/probe.h"

// A page of its own, which the kernel wipes in a forked child.
typedef struct {
  _Alignas(PAGE_BYTES) void *_Atomic mutex; // NULL unless a pool is being followed. Every thread reads this cache line
  _Alignas(64) PoolLayout layout;

  // Guarded by libuv's mutex: the ends of its lists as they were last seen.
  const Node *fronts[HEAD_COUNT];
  const Node *tails[HEAD_COUNT];
  bool is_proven; // a job has been recognised, so the lists are what they seem

  mtx_t lock; // guards the figures, since a job ends outside libuv's mutex
  Figures figures;
} Pool;
extern Pool pool __attribute__((visibility("hidden")));

// The other mutexes that matter on this thread just now.
extern __thread Extent pool_watched;

INLINE bool pool_watches(const void *mutex) {
  return UNLIKELY(mutex == atomic_load_explicit(&pool.mutex, memory_order_relaxed)) ||
         UNLIKELY(extent_holds(pool_watched, (uintptr_t)mutex));
}

typedef int (*MutexCall)(void *mutex);
int pool_lock(void *mutex, MutexCall lock);
int pool_unlock(void *mutex, MutexCall unlock);

// Call before the thread is created.
void pool_note_thread(uintptr_t routine, uintptr_t argument);
void pool_note_trouble(Trouble trouble);
