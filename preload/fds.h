// What the library knows of each fd, so that a hook need not ask the kernel. The hooks that make, change and close fds
// keep it up to date, and the rest is learnt at first sight.
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#include "common/endpoint.h"
#include "preload/hook.h"
#include "preload/shared.h"

// Calls on a higher fd are not timed, though samples still name them.
enum { FD_TABLE_SIZE = 1 << 17 };

typedef struct {
  _Alignas(8) uint32_t other; // the other end of a pipe or socket pair, plus 1; or the thread that made an epoll fd
  uint16_t generation;        // differs from one use of the number to the next
  uint8_t kind;               // FdKind
  bool never_waits : 1;
  bool is_udp : 1;
  bool lingers : 1; // a socket whose close waits for the peer, even if nothing else on it does
  bool has_send_timeout : 1;
  bool has_low_water : 1; // SO_RCVLOWAT
  bool is_key : 1;
  bool is_shared : 1; // an epoll fd that a thread other than its maker waits on
  bool is_nested : 1; // an epoll fd that its maker waits on inside a callback
} FdState;

extern _Atomic FdState fd_table[FD_TABLE_SIZE] __attribute__((visibility("hidden")));

INLINE FdState fd_state(int fd) {
  if (UNLIKELY((unsigned)fd >= FD_TABLE_SIZE))
    return (FdState){.kind = FD_SOCKET, .never_waits = true};
  return atomic_load_explicit(&fd_table[fd], memory_order_relaxed);
}

void fd_update(int fd, FdState state);
// The number now stands for something else. A negative fd, from a call that failed, is ignored.
void fd_renew(int fd, FdState state);
void fd_renew_pair(const int fds[2], FdKind kind, bool never_waits);
void fd_set_nonblocking(int fd, bool never_waits);
// Asks the kernel if the kind is not known.
FdState fd_learn(int fd);
// No fd above it has a state.
int fd_highest(void);

// Whether a poll set that holds this fd is a loop's: a listening socket, a self-pipe, an eventfd.
bool fd_wakes_a_loop(int fd);

// Names one life of an fd, as a key's object.
INLINE uint64_t fd_object(int fd) {
  return 1ULL << 48 | (uint64_t)fd_state(fd).generation << 32 | (uint32_t)fd;
}

// The object of a loop that is known by its library or its thread's name, and not by an fd.
#define OBJECT_WITHOUT_FD fd_object(-1)
