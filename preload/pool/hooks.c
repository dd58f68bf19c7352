// The hooks that find and follow libuv's thread pool.
#include "preload/pool/hooks.h"

#include <string.h>

#include "preload/hints.h"
#include "preload/loop.h"
#include "preload/pool/discovery.h"
#include "preload/pool/pool.h"
#include "preload/process.h"

static _Atomic bool libuv_considers_rings;

HOOK(char *, getenv, (const char *name)) {
  if (name && name[0] == 'U' && !strcmp(name, "UV_THREADPOOL_SIZE"))
    discovery_note_size_read();
  if (name && name[0] == 'U' && !strcmp(name, "UV_USE_IO_URING"))
    libuv_considers_rings = true;
  return REAL(getenv)(name);
}

// libuv's other ring, which has no kernel thread, only batches epoll_ctl.
long pool_note_ring(long result, const struct io_uring_params *parameters) {
  if (result >= 0 && libuv_considers_rings && parameters->flags & IORING_SETUP_SQPOLL)
    pool_note_trouble(TROUBLE_IO_URING);
  return result;
}

HOOK(int, pthread_mutex_init, (void *mutex, const void *attributes)) {
  discovery_note_mutex(mutex);
  // `node -e` may run its whole script before it calls any other hook.
  SharedThread *slot = thread_slot();
  if (slot && !slot->hints.v8_isolate && hints_has_v8() && loop_current_key(slot)->kind == STRETCH_FIRST)
    hints_refresh(&slot->hints);
  return REAL(pthread_mutex_init)(mutex, attributes);
}

HOOK(int, pthread_create, (void *thread, const void *attributes, void *(*routine)(void *), void *argument)) {
  pool_note_thread((uintptr_t)routine, (uintptr_t)argument);
  process_note_event(LOOK_ON_THREAD_START);
  return REAL(pthread_create)(thread, attributes, routine, argument);
}

// The slow paths stand apart, so that an unrelated mutex costs three comparisons and a jump. That is twice as much
// when they straddle two cache lines.
#define MUTEX_HOOK(name, watched_call)                                                                                 \
  __attribute__((noinline)) static int slow_##name(void *mutex);                                                       \
  HOOK(__attribute__((aligned(64))) int, name, (void *mutex)) {                                                        \
    MutexCall real = (MutexCall)atomic_load_explicit(&real_##name.function, memory_order_relaxed);                     \
    if (UNLIKELY(!real) || UNLIKELY(pool_watches(mutex)))                                                              \
      return slow_##name(mutex);                                                                                       \
    return real(mutex);                                                                                                \
  }                                                                                                                    \
  static int slow_##name(void *mutex) {                                                                                \
    return pool_watches(mutex) ? watched_call(mutex, REAL(name)) : REAL(name)(mutex);                                  \
  }
MUTEX_HOOK(pthread_mutex_lock, pool_lock)
MUTEX_HOOK(pthread_mutex_unlock, pool_unlock)
