// Condition waits, thread names, and jumps out of a hook.
#include <pthread.h>

#include "preload/mend.h"
#include "preload/park.h"

typedef const struct timespec *Deadline;

HOOK_FROM(false, COND_WAIT_VERSION, int, pthread_cond_wait, (void *condition, void *mutex)) {
  return PARKED("pthread_cond_wait", REAL(pthread_cond_wait)(condition, mutex));
}

HOOK_FROM(false, COND_WAIT_VERSION, int, pthread_cond_timedwait, (void *condition, void *mutex, Deadline deadline)) {
  return PARKED("pthread_cond_timedwait", REAL(pthread_cond_timedwait)(condition, mutex, deadline));
}

HOOK(int, pthread_cond_clockwait, (void *condition, void *mutex, clockid_t clock, Deadline deadline)) {
  return PARKED("pthread_cond_clockwait", REAL(pthread_cond_clockwait)(condition, mutex, clock, deadline));
}

HOOK(int, pthread_setname_np, (pthread_t thread, const char *name)) {
  int result = REAL(pthread_setname_np)(thread, name);
  if (result == 0 && thread == pthread_self())
    park_note_thread_name(name);
  return result;
}

// A signal handler that jumps out of a hooked call never returns to the hook.
static void abandon_call(void) {
  guard_admit_stops();
  SharedThread *slot = thread_slot();
  if (!slot || !slot->mark.frame)
    return;
  Key *key = loop_current_key(slot);
  thread_unmark(slot);
  if (key->object && !key->start_ns)
    loop_start_stretch(slot, key, thread_now(slot));
}

#define JUMPS(name)                                                                                                    \
  HOOK(void, name, (void *buffer, int value)) {                                                                        \
    abandon_call();                                                                                                    \
    REAL(name)(buffer, value);                                                                                         \
  }
JUMPS(longjmp)
JUMPS(_longjmp)
JUMPS(siglongjmp)
JUMPS(__longjmp_chk)
