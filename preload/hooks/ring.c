// Waits on an io_uring. liburing makes its system calls inline, so its own functions are hooked.
#include "preload/hooks/ring.h"

#include <errno.h>
#include <signal.h>

// The part of liburing 2's struct io_uring that is needed.
typedef struct {
  char queues_and_flags[196];
  int fd;
} Ring;

Key *ring_wait_begins(int ring_fd, unsigned wanted, const FrameRecord *frame) {
  static const CallName NAME = {"io_uring_enter"};
  SharedThread *slot = thread_slot();
  // libuv batches its epoll_ctl calls on a ring, and liburing's functions call each other.
  bool is_helping = slot && (thread_notes(slot)->has_made_epoll || loop_current_key(slot)->rank == RANK_EPOLL ||
                             thread_is_inside_a_call(slot, frame));
  return wanted && !is_helping ? loop_wait_begins((Wait){fd_object(ring_fd), RANK_RING, true, &NAME, frame}) : NULL;
}

#define WAITS(name, wanted, parameters, arguments)                                                                     \
  HOOK_FROM(true, NULL, int, name, parameters) {                                                                       \
    if (!REAL(name))                                                                                                   \
      return -ENOSYS;                                                                                                  \
    Key *key = ring_wait_begins(ring->fd, wanted, HOOK_FRAME);                                                         \
    int result = PASS_ON(name, arguments);                                                                             \
    loop_wait_ends(key, 1, true);                                                                                      \
    return result;                                                                                                     \
  }

// clang-format off
WAITS(io_uring_submit_and_wait, wanted, (Ring *ring, unsigned wanted), (ring, wanted))
WAITS(io_uring_submit_and_wait_timeout, wanted, (Ring *ring, void *event, unsigned wanted, void *timeout, sigset_t *mask),
      (ring, event, wanted, timeout, mask))
WAITS(io_uring_wait_cqes, wanted, (Ring *ring, void *event, unsigned wanted, void *timeout, sigset_t *mask),
      (ring, event, wanted, timeout, mask))
WAITS(io_uring_wait_cqe_timeout, 1, (Ring *ring, void *event, void *timeout), (ring, event, timeout))
WAITS(__io_uring_get_cqe, wanted, (Ring *ring, void *event, unsigned submitted, unsigned wanted, sigset_t *mask),
      (ring, event, submitted, wanted, mask))
// clang-format on
