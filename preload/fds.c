#include "preload/fds.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "common/system.h"
#include "preload/hints.h"
#include "preload/process.h"

_Atomic FdState fd_table[FD_TABLE_SIZE];
static _Atomic int highest;

void fd_update(int fd, FdState state) {
  if ((unsigned)fd >= FD_TABLE_SIZE)
    return;
  atomic_store_explicit(&fd_table[fd], state, memory_order_relaxed);
  for (int seen = highest; fd > seen && !atomic_compare_exchange_weak(&highest, &seen, fd);) {
  }
}

int fd_highest(void) {
  return highest;
}

void fd_renew(int fd, FdState state) {
  FdState old = fd_state(fd);
  // What can be learnt again costs the parent of a vfork child nothing, so only the rest is worth a system call.
  if ((old.is_key || old.other) && process_is_vfork_child())
    return;
  state.generation = old.generation + 1;
  fd_update(fd, state);
}

void fd_renew_pair(const int fds[2], FdKind kind, bool never_waits) {
  for (int end = 0; end < 2; end++)
    fd_renew(fds[end], (FdState){.kind = kind, .never_waits = never_waits, .other = (uint32_t)fds[!end] + 1});
}

void fd_set_nonblocking(int fd, bool never_waits) {
  FdState state = fd_state(fd);
  // A regular file waits for its disk whatever its flags say.
  state.never_waits = never_waits && state.kind != FD_FILE && state.kind != FD_UNKNOWN;
  fd_update(fd, state);
}

static bool is_listening(int fd) {
  int listens = 0;
  socklen_t size = sizeof listens;
  SYSTEM_CALL(getsockopt, fd, SOL_SOCKET, SO_ACCEPTCONN, &listens, &size);
  return listens;
}

FdState fd_learn(int fd) {
  FdState state = fd_state(fd);
  if (state.kind != FD_UNKNOWN)
    return state;
  struct stat status = {0};
  if (SYSTEM_CALL(fstat, fd, &status) < 0)
    return state;
  state.kind = endpoint_kind(status.st_mode);
  if (state.kind == FD_SOCKET && is_listening(fd))
    state.kind = FD_LISTENER;
  state.never_waits = state.kind != FD_FILE && SYSTEM_CALL(fcntl, fd, F_GETFL) & O_NONBLOCK;
  fd_update(fd, state);
  return state;
}

bool fd_wakes_a_loop(int fd) {
  FdState state = fd_learn(fd);
  if (state.kind == FD_LISTENER || state.kind == FD_EVENT)
    return true;
  FdState other_end = fd_state((int)state.other - 1);
  // A pipe to a child has lost its other end here.
  if (!state.other || other_end.other != (uint32_t)fd + 1)
    return false;
  // A blocking pair of sockets may as well join a client thread to a server, and Python's multiprocessing has its
  // queues on blocking pipes.
  return state.kind == FD_PIPE ? state.never_waits || !hints_has_python() : state.never_waits && other_end.never_waits;
}
