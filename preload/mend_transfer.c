#include "preload/mend_transfer.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/time.h>

// libc's own, so that pthread_cancel reaches a thread that waits here as it would have in the call.
REAL_FUNCTION(int, ppoll, (struct pollfd *, nfds_t, const struct timespec *, const sigset_t *));
REAL_FUNCTION(ssize_t, send, (int, const void *, size_t, int));
REAL_FUNCTION(ssize_t, write, (int, const void *, size_t));

// NULL when the fd has no timeout.
static const struct timespec *time_left(const Guard *guard, int fd, Transfer transfer, struct timespec *room) {
  struct timeval timeout = {0};
  SYSTEM_CALL(getsockopt, fd, SOL_SOCKET, transfer_is_read(transfer) ? SO_RCVTIMEO : SO_SNDTIMEO, &timeout,
              &(socklen_t){sizeof timeout});
  *room = (struct timespec){timeout.tv_sec, timeout.tv_usec * (long)NS_PER_US};
  return timerisset(&timeout) ? mend_time_left(guard, room, room) : NULL;
}

// Returns the events, 0 at the timeout, or -1.
static int await(int fd, Transfer transfer, const struct timespec *timeout) {
  struct pollfd polled = {.fd = fd, .events = transfer_is_read(transfer) ? POLLIN : POLLOUT};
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

// 0 for an fd that is no socket.
static int socket_option(int fd, int option) {
  int value = 0;
  SYSTEM_CALL(getsockopt, fd, SOL_SOCKET, option, &value, &(socklen_t){sizeof value});
  return value;
}

// /dev/zero, /dev/full, /dev/random and /dev/urandom.
static bool is_endless_device(const struct stat *status) {
  unsigned number = minor(status->st_rdev);
  return S_ISCHR(status->st_mode) && major(status->st_rdev) == 1 && (number == 5 || (number >= 7 && number <= 9));
}

static bool has_file_size_limit(void) {
  struct rlimit limit = {0};
  SYSTEM_CALL(prlimit64, 0, RLIMIT_FSIZE, NULL, &limit);
  return limit.rlim_cur != RLIM_INFINITY;
}

// The kernel is asked, since another process may have changed the fd's flags.
bool transfer_is_all_or_nothing(int fd, Transfer transfer) {
  struct stat status = {0};
  if (fd < 0 || SYSTEM_CALL(fstat, fd, &status) < 0)
    return fd < 0;
  if (transfer == TRANSFER_READ)
    return is_endless_device(&status);
  FdKind kind = endpoint_kind(status.st_mode);
  // No wake-up cuts a write to a file short, and a copy that goes on past the limit raises SIGXFSZ.
  if (kind == FD_FILE)
    return transfer == TRANSFER_COPY && !has_file_size_limit();
  if (SYSTEM_CALL(fcntl, fd, F_GETFL) & O_NONBLOCK)
    return false;
  // A copy into a pipe ends when that is full.
  return kind == FD_SOCKET ? socket_option(fd, SO_TYPE) == SOCK_STREAM : transfer == TRANSFER_WRITE;
}

static bool is_shut_for_sending(int fd) {
  return socket_option(fd, SO_TYPE) && REAL(send)(fd, "", 0, MSG_NOSIGNAL | MSG_DONTWAIT) < 0 && errno == EPIPE;
}

bool transfer_may_go_on(const Guard *guard, int fd, Transfer transfer) {
  struct timespec room;
  const struct timespec *left = time_left(guard, fd, transfer, &room);
  // The next call does the waiting where a poll could wait too long: a copy may be at the end of its file, and a full
  // Unix socket does not show that it has been shut down.
  bool waits = transfer == TRANSFER_READ_ALL ||
               (transfer == TRANSFER_WRITE && (left || socket_option(fd, SO_DOMAIN) != AF_UNIX));
  int events = await(fd, transfer, waits ? left : &(struct timespec){0});
  if (events < 0 || (waits && !events) || events & (transfer_is_read(transfer) ? POLLERR : POLLERR | POLLHUP))
    return false;
  return transfer != TRANSFER_COPY || !is_shut_for_sending(fd);
}

ssize_t transfer_write_rest(int fd, struct iovec rest, int flags) {
  return socket_option(fd, SO_TYPE)
             ? REAL(send)(fd, rest.iov_base, rest.iov_len, (flags & ~MSG_FASTOPEN) | MSG_NOSIGNAL)
             : REAL(write)(fd, rest.iov_base, rest.iov_len);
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
