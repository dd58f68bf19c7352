// Waits on an io_uring. liburing makes its system calls inline, so its own functions are hooked.
#include "preload/hooks/ring.h"

#include <signal.h>

#include "preload/call.h"
#include "preload/mend.h"

// The part of liburing 2's struct io_uring that is needed.
typedef struct {
  char submissions[104];
  const _Atomic unsigned *first_completion;
  const _Atomic unsigned *completions_end;
  char rest_of_completions_and_flags[76];
  int fd;
} Ring;
_Static_assert(offsetof(Ring, fd) == 196, "liburing's layout");

// liburing's functions call each other. Only the innermost hook can tell whether a handler has run.
static __thread unsigned begun_waits;

Key *ring_wait_begins(int ring_fd, unsigned wanted, const FrameRecord *frame) {
  static const CallName NAME = {"io_uring_enter"};
  SharedThread *slot = thread_slot();
  // libuv batches its epoll_ctl calls on a ring, and liburing's functions call each other.
  bool is_helping = slot && (thread_notes(slot)->has_made_epoll || loop_current_key(slot)->rank == RANK_EPOLL ||
                             thread_is_inside_a_call(slot, frame));
  return wanted && !is_helping ? loop_wait_begins((Wait){fd_object(ring_fd), RANK_RING, true, &NAME, frame}) : NULL;
}

// A call that has submitted something returns that count, even when its wait was cut short.
INLINE bool may_be_cut_short(const Ring *ring, int result) {
  return result == -EINTR || (result >= 0 && *ring->first_completion == *ring->completions_end);
}

static bool is_over(const struct timespec *left) {
  return left && !left->tv_sec && !left->tv_nsec;
}

// A wait for several completions may end early for reasons of its own, so only a wait for one can be mended.
#define WHOLE_WAIT(name, is_mendable, timeout, arguments, arguments_again)                                             \
  ({                                                                                                                   \
    unsigned own_wait = ++begun_waits;                                                                                 \
    GUARD(name, (is_mendable) ? GUARD_REPEATS : GUARD_EXCLUDES, (timeout) ? monotonic_ns() : 0);                       \
    int first = PASS_ON(name, arguments);                                                                              \
    int last = first;                                                                                                  \
    while (UNLIKELY(may_be_cut_short(ring, last)) && begun_waits == own_wait && MEND_IS_DUE) {                         \
      const struct timespec *left = TIME_LEFT(timeout);                                                                \
      last = is_over(left) ? -ETIME : PASS_ON(name, arguments_again);                                                  \
    }                                                                                                                  \
    first > 0 ? first : last;                                                                                          \
  })

#define WAITS(name, wanted, is_mendable, timeout, parameters, arguments, arguments_again)                              \
  HOOK_FROM(true, NULL, int, name, parameters) {                                                                       \
    if (!REAL(name))                                                                                                   \
      return -ENOSYS;                                                                                                  \
    if (!(wanted))                                                                                                     \
      return PASS_ON(name, arguments);                                                                                 \
    Key *key = ring_wait_begins(ring->fd, wanted, HOOK_FRAME);                                                         \
    int outcome = TIMED("io_uring_enter", unless(key, waiting_for(FD_EVENT)), false,                                   \
                        WHOLE_WAIT(name, (is_mendable) && (wanted) == 1, timeout, arguments, arguments_again));        \
    loop_wait_ends(key, 1, true);                                                                                      \
    return outcome;                                                                                                    \
  }
#define UNMENDABLE(name, parameters, arguments) WAITS(name, wanted, false, NULL, parameters, arguments, arguments)

typedef const struct timespec *Timeout;

// clang-format off
WAITS(io_uring_submit_and_wait, wanted, true, NULL, (Ring *ring, unsigned wanted), (ring, wanted), (ring, wanted))
WAITS(io_uring_submit_and_wait_timeout, wanted, true, timeout,
      (Ring *ring, void *event, unsigned wanted, Timeout timeout, sigset_t *mask),
      (ring, event, wanted, timeout, mask), (ring, event, wanted, left, mask))
WAITS(io_uring_wait_cqes, wanted, true, timeout,
      (Ring *ring, void *event, unsigned wanted, Timeout timeout, sigset_t *mask),
      (ring, event, wanted, timeout, mask), (ring, event, wanted, left, mask))
WAITS(io_uring_wait_cqe_timeout, 1, true, timeout, (Ring *ring, void *event, Timeout timeout),
      (ring, event, timeout), (ring, event, left))
WAITS(__io_uring_get_cqe, wanted, true, NULL,
      (Ring *ring, void *event, unsigned submitted, unsigned wanted, sigset_t *mask),
      (ring, event, submitted, wanted, mask), (ring, event, 0, wanted, mask))
UNMENDABLE(io_uring_submit_and_wait_min_timeout,
           (Ring *ring, void *event, unsigned wanted, Timeout timeout, unsigned least_us, sigset_t *mask),
           (ring, event, wanted, timeout, least_us, mask))
UNMENDABLE(io_uring_wait_cqes_min_timeout,
           (Ring *ring, void *event, unsigned wanted, Timeout timeout, unsigned least_us, sigset_t *mask),
           (ring, event, wanted, timeout, least_us, mask))
UNMENDABLE(io_uring_submit_and_wait_reg, (Ring *ring, void *event, unsigned wanted, int arguments_index),
           (ring, event, wanted, arguments_index))
// clang-format on
