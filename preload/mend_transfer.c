#include "preload/mend_transfer.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/time.h>

enum { MEMORY_DEVICES = 1 }; // the major number of /dev/zero and /dev/urandom

// libc's own, so that pthread_cancel reaches a thread that waits here as it would have in the call.
REAL_FUNCTION(int, ppoll, (struct pollfd *, nfds_t, const struct timespec *, const sigset_t *));

static bool is_read(Transfer transfer) {
  return transfer == TRANSFER_READ || transfer == TRANSFER_READ_ALL;
}

// NULL when the fd has no timeout.
static const struct timespec *time_left(const Guard *guard, int fd, Transfer transfer, struct timespec *room) {
  struct timeval timeout = {0};
  SYSTEM_CALL(getsockopt, fd, SOL_SOCKET, is_read(transfer) ? SO_RCVTIMEO : SO_SNDTIMEO, &timeout,
              &(socklen_t){sizeof timeout});
  *room = (struct timespec){timeout.tv_sec, timeout.tv_usec * (long)NS_PER_US};
  return timerisset(&timeout) ? mend_time_left(guard, room, room) : NULL;
}

// Returns the events, 0 at the timeout, or -1.
static int await(int fd, Transfer transfer, const struct timespec *timeout) {
  struct pollfd polled = {.fd = fd, .events = is_read(transfer) ? POLLIN : POLLOUT};
  int ready = REAL(ppoll)(&polled, 1, timeout, NULL);
  return ready > 0 ? polled.revents : ready;
}

bool transfer_may_repeat(const Guard *guard, int fd, Transfer transfer) {
  struct timespec room;
  const struct timespec *left = time_left(guard, fd, transfer, &room);
  int events = left ? await(fd, transfer, left) : 1;
  if (!events)
    errno = transfer == TRANSFER_CONNECT ? EINPROGRESS : EAGAIN;
  return events > 0;
}

static bool is_stream(int fd) {
  int type = 0;
  SYSTEM_CALL(getsockopt, fd, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type});
  return type == SOCK_STREAM;
}

// The kernel is asked, since another process may have changed the fd's flags.
bool transfer_is_all_or_nothing(int fd, Transfer transfer) {
  struct stat status = {0};
  if (fd < 0 || SYSTEM_CALL(fstat, fd, &status) < 0)
    return fd < 0;
  FdKind kind = endpoint_kind(status.st_mode);
  if (transfer == TRANSFER_READ)
    return kind == FD_TERMINAL && major(status.st_rdev) == MEMORY_DEVICES;
  if (kind != FD_FILE && SYSTEM_CALL(fcntl, fd, F_GETFL) & O_NONBLOCK)
    return false;
  if (transfer == TRANSFER_READ_ALL)
    return is_stream(fd);
  // No wake-up cuts a write to a file short, and a copy into a pipe ends when that is full.
  return kind != (transfer == TRANSFER_WRITE ? FD_FILE : FD_PIPE);
}

bool transfer_may_go_on(const Guard *guard, int fd, Transfer transfer) {
  // A copy may be at the end of its file, and must then return at once.
  if (transfer == TRANSFER_READ || transfer == TRANSFER_COPY) {
    int events = await(fd, transfer, &(struct timespec){0});
    return events >= 0 && !(events & POLLERR);
  }
  struct timespec room;
  int events = await(fd, transfer, time_left(guard, fd, transfer, &room));
  return events > 0 && !(events & (is_read(transfer) ? POLLERR : POLLERR | POLLHUP));
}

size_t parts_size(const struct iovec *parts, size_t count) {
  size_t size = 0;
  for (size_t i = 0; i < count; i++)
    size += parts[i].iov_len;
  return size;
}

struct iovec parts_rest(const struct iovec *parts, size_t done) {
  for (; done >= parts->iov_len; parts++)
    done -= parts->iov_len;
  return (struct iovec){(char *)parts->iov_base + done, parts->iov_len - done};
}
