// Mends calls on an fd: keeps a socket's timeout when one is made again, and transfers what one has left.
#pragma once

#include <sys/uio.h>

#include "preload/fds.h"
#include "preload/mend.h"

typedef enum {
  TRANSFER_READ,     // returns what there is, unless the fd is a device such as /dev/urandom
  TRANSFER_READ_ALL, // MSG_WAITALL
  TRANSFER_WRITE,
  TRANSFER_COPY,    // from a file, or from the kernel's random numbers when the fd is -1
  TRANSFER_CONNECT, // transfers nothing
} Transfer;

// Socket timeouts count in the kernel's ticks, so the cheap clock is fine enough. It lags by a tick at most.
INLINE uint64_t transfer_start_ns(void) {
  return settings.is_recorded ? clock_ns(CLOCK_MONOTONIC_COARSE) + 10 * NS_PER_MS : 0;
}

INLINE bool transfer_is_read(Transfer transfer) {
  return transfer == TRANSFER_READ || transfer == TRANSFER_READ_ALL;
}

// With either option, a short result may be the right one, and how much time is left cannot be told.
INLINE GuardKind transfer_guard(int fd, Transfer transfer) {
  FdState state = fd_state(fd);
  if (UNLIKELY(transfer_is_read(transfer) ? state.has_low_water : state.has_send_timeout))
    return GUARD_EXCLUDES;
  return transfer == TRANSFER_READ || transfer == TRANSFER_CONNECT ? GUARD_REPEATS : GUARD_FINISHES;
}

// Waits out what is left of a socket's timeout, so that the call can be made again. Otherwise it returns false, and
// errno is what the call would have failed with.
bool transfer_may_repeat(const Guard *guard, int fd, Transfer transfer);
// Whether, undisturbed, the call would have gone on.
bool transfer_is_all_or_nothing(int fd, Transfer transfer);
// Waits until more can be transferred. Returns false where the call would have ended: at an error, which is left for
// the program's next call, at the timeout, or when a handler has run.
bool transfer_may_go_on(const Guard *guard, int fd, Transfer transfer);

// Writes a piece of what a write has left. A socket that was shut down meanwhile raises no SIGPIPE, as the first part
// had been written.
ssize_t transfer_write_rest(int fd, struct iovec rest, int flags);

size_t parts_size(const struct iovec *parts, size_t count);
// What is left of the part in which the first `done` bytes end.
struct iovec parts_rest(const struct iovec *parts, size_t done);

// Makes a call that has nothing to finish.
#define ON_SOCKET(name, fd, transfer, arguments)                                                                       \
  ({                                                                                                                   \
    GUARD(name, transfer_guard(fd, transfer), transfer_start_ns());                                                    \
    REPEATED_IF(transfer_may_repeat(&guard, fd, transfer), name, arguments, arguments);                                \
  })

// Makes a transfer of `size` bytes, and finishes it with `rest_call`, which may use `done`. Both are evaluated only
// once the kernel has accepted the program's pointers.
#define WHOLE(name, fd, transfer, size, arguments, rest_call)                                                          \
  ({                                                                                                                   \
    GUARD(name, transfer_guard(fd, transfer), transfer_start_ns());                                                    \
    ssize_t done = REPEATED_IF(transfer_may_repeat(&guard, fd, transfer), name, arguments, arguments);                 \
    bool has_met_stop = UNLIKELY(mend_last_stop_ns() != guard.stop_ns || guard.stop_ns == STOP_UNDER_WAY);             \
    if (has_met_stop && done > 0 && MEND_IS_DUE && (size_t)done < (size) &&                                            \
        transfer_is_all_or_nothing(fd, transfer)) {                                                                    \
      for (bool goes_on = true; goes_on && (size_t)done < (size) && transfer_may_go_on(&guard, fd, transfer);) {       \
        ssize_t more = rest_call;                                                                                      \
        goes_on = !mend_handler_has_run(stack_pointer()) && (more > 0 || (more < 0 && errno == EINTR));                \
        done += more > 0 ? more : 0;                                                                                   \
      }                                                                                                                \
      errno = guard.old_errno;                                                                                         \
    }                                                                                                                  \
    done;                                                                                                              \
  })
