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

static int ms_left(const Guard *guard, int timeout_ms) {
  if (timeout_ms < 0)
    return timeout_ms;
  struct timespec left = timespec_of((uint64_t)timeout_ms * NS_PER_MS);
  mend_time_left(guard, &left, &left);
  return (int)(left.tv_sec * 1000 + (left.tv_nsec + (long)NS_PER_MS - 1) / (long)NS_PER_MS);
}

// A loop's wait has just read the clock.
INLINE uint64_t wait_start_ns(const Key *key) {
  return LIKELY(key) ? thread_state.slot->mark.start_ns : settings.is_recorded ? monotonic_ns() : 0;
}

#define WAITS(name, sleeps, parameters, arguments, arguments_again)                                                    \
  HOOK(int, name, parameters) {                                                                                        \
    static const CallName wait_name = {#name};                                                                         \
    if (UNLIKELY(!is_loop_wait(fd)))                                                                                   \
      return TIMED(#name, unless(!(sleeps), waiting_for(FD_EVENT)), false,                                             \
                   UNINTERRUPTED(name, wait_start_ns(NULL), arguments, arguments_again));                              \
    Key *key = loop_wait_begins((Wait){fd_object(fd), RANK_EPOLL, sleeps, &wait_name, HOOK_FRAME});                    \
    int ready =                                                                                                        \
        (sleeps) ? UNINTERRUPTED(name, wait_start_ns(key), arguments, arguments_again) : PASS_ON(name, arguments);     \
    loop_wait_ends(key, ready, sleeps);                                                                                \
    return ready;                                                                                                      \
  }

typedef struct epoll_event *Events;

// clang-format off
WAITS(epoll_wait, timeout_ms != 0, (int fd, Events events, int room, int timeout_ms),
      (fd, events, room, timeout_ms), (fd, events, room, ms_left(&guard, timeout_ms)))
WAITS(epoll_pwait, timeout_ms != 0, (int fd, Events events, int room, int timeout_ms, const sigset_t *mask),
      (fd, events, room, timeout_ms, mask), (fd, events, room, ms_left(&guard, timeout_ms), mask))
WAITS(epoll_pwait2, WAIT_SLEEPS(timeout, tv_nsec),
      (int fd, Events events, int room, const struct timespec *timeout, const sigset_t *mask),
      (fd, events, room, timeout, mask), (fd, events, room, TIME_LEFT(timeout), mask))
// clang-format on
