// Calls that make, change and close fds.
#include "preload/hooks/descriptors.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/time.h>
#include <unistd.h>

#include "preload/call.h"
#include "preload/mend_transfer.h"

static void forget(int fd) {
  FdState state = fd_state(fd);
  SharedThread *slot = thread_slot();
  if (slot) {
    slot->closed_fd = fd;
    slot->closed_kind = state.kind;
  }
  if (state.kind == FD_UNKNOWN && !state.is_key)
    return;
  if (state.is_key && !process_is_vfork_child())
    loop_note_close(fd);
  fd_renew(fd, (FdState){0});
}

void descriptors_forget(unsigned first, unsigned last) {
  for (unsigned fd = first; fd <= last && fd <= (unsigned)fd_highest(); fd++)
    forget((int)fd);
}

HOOK(int, close, (int fd)) {
  if (UNLIKELY(fd_state(fd).lingers))
    return TIMED("close", ((Subject){.waits_for = FD_SOCKET, .fd = fd}), false, (forget(fd), UNSTOPPED(close, (fd))));
  forget(fd);
  return REAL(close)(fd);
}

HOOK(int, fclose, (FILE * stream)) {
  forget(stream ? stream->_fileno : -1);
  return REAL(fclose)(stream);
}

#define REOPENS(name)                                                                                                  \
  HOOK(FILE *, name, (const char *path, const char *mode, FILE *stream)) {                                             \
    forget(stream ? stream->_fileno : -1);                                                                             \
    return REAL(name)(path, mode, stream);                                                                             \
  }
REOPENS(freopen)
REOPENS(freopen64)

HOOK(int, close_range, (unsigned first, unsigned last, int flags)) {
  if (!flags)
    descriptors_forget(first, last);
  return REAL(close_range)(first, last, flags);
}

HOOK(void, closefrom, (int first)) {
  descriptors_forget((unsigned)first, UINT_MAX);
  REAL(closefrom)(first);
}

HOOK(int, dup2, (int from, int fd)) {
  if (from != fd)
    forget(fd);
  return REAL(dup2)(from, fd);
}

HOOK(int, dup3, (int from, int fd, int flags)) {
  if (from != fd)
    forget(fd);
  return REAL(dup3)(from, fd, flags);
}

HOOK(int, socket, (int family, int type, int protocol)) {
  int fd = REAL(socket)(family, type, protocol);
  bool is_udp = (family == AF_INET || family == AF_INET6) && (type & ~(SOCK_NONBLOCK | SOCK_CLOEXEC)) == SOCK_DGRAM;
  fd_renew(fd, (FdState){.kind = FD_SOCKET, .never_waits = type & SOCK_NONBLOCK, .is_udp = is_udp});
  return fd;
}

HOOK(int, setsockopt, (int fd, int level, int option, const void *value, socklen_t length)) {
  int result = REAL(setsockopt)(fd, level, option, value, length);
  if (result < 0 || level != SOL_SOCKET || (option != SO_LINGER && option != SO_SNDTIMEO && option != SO_RCVLOWAT) ||
      !settings.is_recorded)
    return result;
  FdState state = fd_learn(fd);
  const struct linger *linger = value;
  if (option == SO_LINGER)
    state.lingers = linger->l_onoff && linger->l_linger;
  else if (option == SO_SNDTIMEO)
    state.has_send_timeout = timerisset((const struct timeval *)value);
  else
    state.has_low_water = *(const int *)value > 1;
  fd_update(fd, state);
  return result;
}

static void note_serving(void) {
  SharedThread *slot = thread_slot();
  if (!slot || slot->serves)
    return;
  slot->serves = true;
  if (!slot->settled_ns)
    slot->settled_ns = thread_now(slot);
}

INLINE int accepted(int listener, int fd, int flags) {
  if (fd >= 0)
    note_serving();
  FdState inherited = fd_state(listener);
  fd_renew(fd, (FdState){.kind = FD_SOCKET,
                         .never_waits = flags & SOCK_NONBLOCK,
                         .lingers = inherited.lingers,
                         .has_send_timeout = inherited.has_send_timeout,
                         .has_low_water = inherited.has_low_water});
  return fd;
}

// A call that cannot wait is never interrupted.
#define ON_BLOCKING(name, transfer, arguments)                                                                         \
  (fd_state(fd).never_waits ? PASS_ON(name, arguments) : ON_SOCKET(name, fd, transfer, arguments))

HOOK(int, accept, (int fd, struct sockaddr *peer, socklen_t *length)) {
  return accepted(fd, TIMED("accept", on_fd(fd), false, ON_BLOCKING(accept, TRANSFER_READ, (fd, peer, length))), 0);
}

HOOK(int, accept4, (int fd, struct sockaddr *peer, socklen_t *length, int flags)) {
  int made = TIMED("accept", on_fd(fd), false, ON_BLOCKING(accept4, TRANSFER_READ, (fd, peer, length, flags)));
  return accepted(fd, made, flags);
}

INLINE Subject on_address(int fd, const struct sockaddr *address, socklen_t length) {
  Subject subject = on_fd(fd);
  subject.address = address;
  subject.address_length = length;
  return subject;
}

HOOK(int, connect, (int fd, const struct sockaddr *address, socklen_t length)) {
  return TIMED("connect", on_address(fd, address, length), false,
               ON_BLOCKING(connect, TRANSFER_CONNECT, (fd, address, length)));
}

// A blocking socket is for another thread, such as one that serves metrics.
static void note_listening(int fd) {
  SharedThread *slot = thread_slot();
  if (slot && !slot->serves && !slot->listened_ns && fd_learn(fd).never_waits)
    slot->listened_ns = thread_now(slot);
}

HOOK(int, listen, (int fd, int backlog)) {
  int result = REAL(listen)(fd, backlog);
  if (result == 0)
    note_listening(fd);
  FdState state = fd_state(fd);
  if (result == 0 && state.kind == FD_SOCKET) {
    state.kind = FD_LISTENER;
    fd_update(fd, state);
  }
  return result;
}

// A UDP socket that is given a port serves as a listener does. Both families keep the port in one place.
HOOK(int, bind, (int fd, const struct sockaddr_in *address, socklen_t length)) {
  int result = REAL(bind)(fd, address, length);
  FdState state = fd_state(fd);
  if (result == 0 && state.is_udp && address->sin_port) {
    state.kind = FD_LISTENER;
    fd_update(fd, state);
  }
  return result;
}

INLINE int made_pair(int result, const int fds[2], FdKind kind, bool never_waits) {
  if (result == 0)
    fd_renew_pair(fds, kind, never_waits);
  return result;
}

HOOK(int, socketpair, (int family, int type, int protocol, int fds[2])) {
  return made_pair(REAL(socketpair)(family, type, protocol, fds), fds, FD_SOCKET, type & SOCK_NONBLOCK);
}

HOOK(int, pipe, (int fds[2])) {
  return made_pair(REAL(pipe)(fds), fds, FD_PIPE, false);
}

HOOK(int, pipe2, (int fds[2], int flags)) {
  return made_pair(REAL(pipe2)(fds, flags), fds, FD_PIPE, flags & O_NONBLOCK);
}

// It waits only for a reader to drain a counter that is full.
HOOK(int, eventfd, (unsigned value, int flags)) {
  int fd = REAL(eventfd)(value, flags);
  fd_renew(fd, (FdState){.kind = FD_EVENT, .never_waits = flags & O_NONBLOCK});
  return fd;
}

#define CONTROLS(name)                                                                                                 \
  HOOK(int, name, (int fd, int command, long argument)) {                                                              \
    int outcome = TIMED("fcntl", unless(command != F_SETLKW && command != F_OFD_SETLKW, on_lock_of(fd)), false,        \
                        REAL(name)(fd, command, argument));                                                            \
    if (outcome == 0 && command == F_SETFL)                                                                            \
      fd_set_nonblocking(fd, argument &O_NONBLOCK);                                                                    \
    return outcome;                                                                                                    \
  }
CONTROLS(fcntl)
CONTROLS(fcntl64)

HOOK(int, ioctl, (int fd, unsigned long request, void *argument)) {
  int result = REAL(ioctl)(fd, request, argument);
  if (result == 0 && request == FIONBIO)
    fd_set_nonblocking(fd, *(const int *)argument);
  return result;
}
