// Keeps the calls of common/interruption.h whole. A hook repeats or finishes a call that met a stop and no signal
// handler; where it could not do that exactly, it keeps stops away for as long as the call lasts.
#pragma once

#include <errno.h>
#include <poll.h>
#include <sys/types.h>

#include "common/interruption.h"
#include "common/system.h"
#include "preload/process.h"

// Up to so many, getrandom neither waits nor can be cut short.
enum { WHOLE_RANDOM_BYTES = 256 };

typedef struct {
  volatile uint64_t word; // see guard_word
  GuardKind kind;
  int old_errno;
  uint64_t stop_ns;  // last_stop_ns, from before the call
  uint64_t start_ns; // of a call that may have a timeout; never earlier than the truth
} Guard;

void guard_exclude_stops(void);
// Also for a call that will never return to its hook, after a longjmp or pthread_cancel.
void guard_admit_stops(void);
// So that an earlier handler is not taken for one that ran during the call.
void guard_wipe_signal_frames(void);

INLINE uint64_t mend_last_stop_ns(void) {
  const SharedProcess *shared = atomic_load_explicit(&process_state.shared, memory_order_relaxed);
  return shared ? shared->last_stop_ns : 0;
}

INLINE void guard_begin(Guard *guard, const Real *real, GuardKind kind, uint64_t start_ns) {
  // Another library under the hook would put a signal frame out of reach, and valgrind makes its own.
  guard->kind = LIKELY(real->is_direct && !settings.is_emulated) ? kind : GUARD_EXCLUDES;
  guard->word = guard_word((uint64_t)&guard->word, guard->kind);
  guard->old_errno = errno;
  guard->stop_ns = mend_last_stop_ns();
  guard->start_ns = start_ns;
  if (UNLIKELY(guard->kind == GUARD_EXCLUDES))
    guard_exclude_stops();
  else if (LIKELY(settings.is_recorded))
    guard_wipe_signal_frames();
}

INLINE void guard_end(Guard *guard) {
  guard->word = 0;
  if (UNLIKELY(guard->kind == GUARD_EXCLUDES))
    guard_admit_stops();
}

// Declares `guard`, which lasts to the end of the block.
#define GUARD(name, kind, start_ns)                                                                                    \
  Guard guard __attribute__((cleanup(guard_end)));                                                                     \
  guard_begin(&guard, &real_##name, kind, start_ns)

// Both are for the call that has just returned to a hook, whose stack pointer is sp. Call them before anything else has
// used the stack. mend_is_due tells whether the call met a stop and no handler, and if so puts errno back.
bool mend_handler_has_run(char *sp);
bool mend_is_due(Guard *guard, char *sp);
#define MEND_IS_DUE mend_is_due(&guard, stack_pointer())

// What is left of the call's timeout, in `room`. NULL stays NULL.
const struct timespec *mend_time_left(const Guard *guard, const struct timespec *timeout, struct timespec *room);
#define TIME_LEFT(timeout) mend_time_left(&guard, timeout, &(struct timespec){0})

// Makes a call that no stop overlaps.
#define UNSTOPPED(name, arguments)                                                                                     \
  ({                                                                                                                   \
    GUARD(name, GUARD_EXCLUDES, 0);                                                                                    \
    PASS_ON(name, arguments);                                                                                          \
  })

// Makes a call under `guard`. While a stop has interrupted it, and `may_repeat` holds, makes it again.
#define REPEATED_IF(may_repeat, name, arguments, arguments_again)                                                      \
  ({                                                                                                                   \
    __auto_type attempt = PASS_ON(name, arguments);                                                                    \
    while (UNLIKELY(attempt < 0) && errno == EINTR && MEND_IS_DUE && (may_repeat))                                     \
      attempt = PASS_ON(name, arguments_again);                                                                        \
    attempt;                                                                                                           \
  })

// The same for a wait that began at start_ns, under a guard of its own.
#define UNINTERRUPTED(name, start_ns, arguments, arguments_again)                                                      \
  ({                                                                                                                   \
    GUARD(name, GUARD_REPEATS, start_ns);                                                                              \
    REPEATED_IF(true, name, arguments, arguments_again);                                                               \
  })
