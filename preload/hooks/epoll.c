// Waits on an epoll fd.
#include <signal.h>
#include <sys/epoll.h>

#include "common/system.h"
#include "preload/call.h"
#include "preload/mend.h"

HOOK(int, epoll_create, (int size)) {
  int fd = REAL(epoll_create)(size);
  loop_note_epoll(fd);
  return fd;
}

HOOK(int, epoll_create1, (int flags)) {
  int fd = REAL(epoll_create1)(flags);
  loop_note_epoll(fd);
  return fd;
}

INLINE bool is_loop_wait(int fd) {
  FdState state = fd_state(fd);
  if (LIKELY(!state.is_nested))
    return true;
  SharedThread *slot = thread_slot();
  return !slot || state.other != (uint32_t)thread_notes(slot)->tid;
}

// What is left of the timeout of the wait that the thread is in, for when it is made again.
static int remaining_ms(int timeout_ms) {
  const SharedThread *slot = thread_slot();
  if (timeout_ms <= 0 || !slot)
    return timeout_ms;
  int64_t waited_ms = (int64_t)(monotonic_ns() - slot->mark.start_ns) / (int64_t)NS_PER_MS;
  return waited_ms < timeout_ms ? timeout_ms - (int)waited_ms : 0;
}

#define WAITS(name, sleeps, parameters, arguments, arguments_again)                                                    \
  HOOK(int, name, parameters) {                                                                                        \
    static const CallName wait_name = {#name};                                                                         \
    if (UNLIKELY(!is_loop_wait(fd)))                                                                                   \
      return TIMED(#name, unless(!(sleeps), waiting_for(FD_EVENT)), false, PASS_ON(name, arguments));                  \
    Key *key = loop_wait_begins((Wait){fd_object(fd), RANK_EPOLL, sleeps, &wait_name, HOOK_FRAME});                    \
    int ready = PASS_ON(name, arguments);                                                                              \
    while (UNLIKELY(ready < 0) && errno == EINTR && MEND_IS_DUE(name))                                                 \
      ready = PASS_ON(name, arguments_again);                                                                          \
    loop_wait_ends(key, ready, sleeps);                                                                                \
    return ready;                                                                                                      \
  }

typedef struct epoll_event *Events;

// clang-format off
WAITS(epoll_wait, timeout_ms != 0, (int fd, Events events, int room, int timeout_ms),
      (fd, events, room, timeout_ms), (fd, events, room, remaining_ms(timeout_ms)))
WAITS(epoll_pwait, timeout_ms != 0, (int fd, Events events, int room, int timeout_ms, const sigset_t *mask),
      (fd, events, room, timeout_ms, mask), (fd, events, room, remaining_ms(timeout_ms), mask))
WAITS(epoll_pwait2, WAIT_SLEEPS(timeout, tv_nsec),
      (int fd, Events events, int room, const struct timespec *timeout, const sigset_t *mask),
      (fd, events, room, timeout, mask), (fd, events, room, timeout, mask))
// clang-format on
