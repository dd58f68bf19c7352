#include "preload/mend.h"

#include <signal.h>
#include <sys/time.h>

#include "common/system.h"
#include "preload/fds.h"
#include "preload/process.h"

// How long a woken thread may have had to wait for a core.
static const uint64_t WAKE_DELAY_NS = 2 * NS_PER_S;
// Covers libc's own frames under the hook's, and the alignment of the signal frame.
enum { SEARCH_SIZE = 512 };

// A handler leaves the end of its frame in the dead stack. The mark is wiped, so that it is not seen again; a stale
// one only leaves a call unmended.
INLINE bool take_signal_frame_mark(char *top) {
  bool is_found = false;
  for (char *at = top - SEARCH_SIZE; at < top; at += sizeof(uint32_t)) {
    if (*(volatile uint32_t *)at == SIGNAL_FRAME_MARK) {
      *(volatile uint32_t *)at = 0;
      is_found = true;
    }
  }
  return is_found;
}

// Not inlined, as its frame would overwrite what its caller looks for.
static __attribute__((noinline)) bool has_met_only_a_stop(uint64_t last_stop_ns, const Real *real) {
  // Another library between the hook and libc would put the signal frame out of reach, and valgrind makes its own.
  bool can_tell = (!real || real_is_libc(real)) && !settings.is_emulated;
  if (!can_tell || (last_stop_ns != STOP_UNDER_WAY && monotonic_ns() - last_stop_ns > WAKE_DELAY_NS))
    return false;
  stack_t alternate = {.ss_flags = SS_DISABLE};
  SYSTEM_CALL(sigaltstack, NULL, &alternate);
  char *top = (char *)alternate.ss_sp + alternate.ss_size;
  return alternate.ss_flags & (SS_DISABLE | SS_ONSTACK) ||
         !take_signal_frame_mark(top - (uintptr_t)top % sizeof(uint32_t));
}

bool mend_is_due(char *sp, const Real *real) {
  const SharedProcess *shared = process_state.shared;
  uint64_t last_stop_ns = shared ? shared->last_stop_ns : 0;
  return last_stop_ns && !take_signal_frame_mark(sp - RED_ZONE_SIZE) && has_met_only_a_stop(last_stop_ns, real);
}

// Others may be short for reasons of their own.
static bool writes_all_or_fails(int fd, FdState state, int flags) {
  if (state.never_waits || flags & MSG_DONTWAIT)
    return false;
  struct timeval timeout = {0};
  socklen_t size = sizeof timeout;
  if (state.kind == FD_SOCKET)
    SYSTEM_CALL(getsockopt, fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, &size);
  return state.kind != FD_FILE && !timerisset(&timeout);
}

ssize_t mend_write(int fd, const struct iovec *parts, size_t part_count, int flags, ssize_t written) {
  FdState state = fd_learn(fd);
  if (!writes_all_or_fails(fd, state, flags))
    return written;
  size_t skipped = (size_t)written;
  for (size_t i = 0; i < part_count;) {
    if (skipped >= parts[i].iov_len) {
      skipped -= parts[i++].iov_len;
      continue;
    }
    const char *rest = (const char *)parts[i].iov_base + skipped;
    size_t size = parts[i].iov_len - skipped;
    long result = state.kind == FD_SOCKET ? SYSTEM_CALL(sendto, fd, rest, size, flags | MSG_NOSIGNAL)
                                          : SYSTEM_CALL(write, fd, rest, size);
    bool goes_on = (size_t)result == size || ((result > 0 || result == -EINTR) && mend_is_due(stack_pointer(), NULL));
    written += result > 0 ? result : 0;
    skipped += result > 0 ? (size_t)result : 0;
    if (!goes_on)
      break;
  }
  return written;
}
