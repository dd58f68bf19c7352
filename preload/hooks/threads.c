// Futex waits, raw system calls, thread names, and jumps out of a hook.
#include <linux/futex.h>
#include <linux/io_uring.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sys/syscall.h>

#include "preload/hooks/descriptors.h"
#include "preload/hooks/ring.h"
#include "preload/mend.h"
#include "preload/park.h"
#include "preload/pool/hooks.h"
#include "preload/sandbox.h"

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

static bool is_futex_wait(long operation) {
  return (operation & FUTEX_CMD_MASK) == FUTEX_WAIT || (operation & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET;
}

// Rust parks through it, libev waits on a ring through it, and libuv closes fds and calls statx through it.
HOOK(long, syscall, (long number, long a, long b, long c, long d, long e, long f)) {
#define CALL REAL(syscall)(number, a, b, c, d, e, f)
  if (number == SYS_futex && is_futex_wait(b))
    return PARKED("futex", CALL);
  if (number == SYS_statx)
    return TIMED("stat", on_path((const char *)b), result < 0, CALL);
  if (number == SYS_io_uring_enter) {
    Key *key = d & IORING_ENTER_GETEVENTS ? ring_wait_begins((int)a, (unsigned)c, HOOK_FRAME) : NULL;
    long outcome = key ? UNINTERRUPTED(syscall, (number, a, b, c, d, e, f))
                       : TIMED("io_uring_enter", unless(b == c, waiting_for(FD_EVENT)), false,
                               UNINTERRUPTED(syscall, (number, a, b, c, d, e, f)));
    loop_wait_ends(key, 1, true);
    return outcome;
  }
  if (number == SYS_io_uring_setup)
    return pool_note_ring(CALL, (const struct io_uring_params *)b);
  // Libraries probe for seccomp with a NULL filter, and for strict mode with flags that it refuses.
  if (number == SYS_seccomp && (a == SECCOMP_SET_MODE_FILTER ? c != 0 : a == SECCOMP_SET_MODE_STRICT && !b))
    sandbox_note_filter((const struct sock_fprog *)c);
  if (number == SYS_close || (number == SYS_close_range && !(unsigned)c))
    descriptors_forget((unsigned)a, (unsigned)(number == SYS_close ? a : b));
  return CALL;
#undef CALL
}

HOOK(int, pthread_setname_np, (pthread_t thread, const char *name)) {
  int result = REAL(pthread_setname_np)(thread, name);
  if (result == 0 && thread == pthread_self())
    park_note_thread_name(name);
  return result;
}

// A signal handler that jumps out of a hooked call never returns to the hook.
static void abandon_call(void) {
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
