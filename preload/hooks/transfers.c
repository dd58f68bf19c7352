// Reads and writes.
#include <sys/socket.h>

#include "preload/call.h"
#include "preload/mend.h"

// A loop that reads from one non-blocking fd after another is running many callbacks, not a slow one.
INLINE Subject on_source(int fd) {
  SharedThread *slot = thread_slot();
  if (slot && thread_notes(slot)->last_source != fd && fd_state(fd).never_waits) {
    thread_notes(slot)->last_source = fd;
    PUBLISH_ADD(slot->sources, 1);
  }
  return on_fd(fd);
}

#define READS(name, label, flags, parameters, arguments)                                                               \
  HOOK(ssize_t, name, parameters) {                                                                                    \
    return TIMED(label, unless((flags)&MSG_DONTWAIT, on_source(fd)), false, UNINTERRUPTED(name, arguments));           \
  }

#define WRITES(name, flags, parts, part_count, parameters, arguments)                                                  \
  HOOK(ssize_t, name, parameters) {                                                                                    \
    return TIMED(#name, unless((flags)&MSG_DONTWAIT, on_fd(fd)), false,                                                \
                 WRITTEN_WHOLE(fd, parts, part_count, flags, name, arguments));                                        \
  }

#define TRANSFERS(type, name, label, subject, parameters, arguments)                                                   \
  HOOK(type, name, parameters) {                                                                                       \
    return TIMED(label, subject, false, UNINTERRUPTED(name, arguments));                                               \
  }

#define AT_OFFSET(name, label, parameters, arguments) TRANSFERS(ssize_t, name, label, on_fd(fd), parameters, arguments)
#define BUFFER (&(struct iovec){(void *)buffer, size})

typedef const struct iovec *Parts;
typedef struct sockaddr Address;

// clang-format off
READS(read, "read", 0, (int fd, void *buffer, size_t size), (fd, buffer, size))
READS(__read_chk, "read", 0, (int fd, void *buffer, size_t size, size_t room), (fd, buffer, size, room))
READS(readv, "readv", 0, (int fd, Parts parts, int count), (fd, parts, count))
READS(recv, "recv", flags, (int fd, void *buffer, size_t size, int flags), (fd, buffer, size, flags))
READS(__recv_chk, "recv", flags, (int fd, void *buffer, size_t size, size_t room, int flags),
      (fd, buffer, size, room, flags))
READS(recvfrom, "recvfrom", flags, (int fd, void *buffer, size_t size, int flags, Address *from, socklen_t *length),
      (fd, buffer, size, flags, from, length))
READS(__recvfrom_chk, "recvfrom", flags,
      (int fd, void *buffer, size_t size, size_t room, int flags, Address *from, socklen_t *length),
      (fd, buffer, size, room, flags, from, length))
READS(recvmsg, "recvmsg", flags, (int fd, struct msghdr *message, int flags), (fd, message, flags))

WRITES(write, 0, BUFFER, 1, (int fd, const void *buffer, size_t size), (fd, buffer, size))
WRITES(writev, 0, parts, (size_t)count, (int fd, Parts parts, int count), (fd, parts, count))
WRITES(send, flags, BUFFER, 1, (int fd, const void *buffer, size_t size, int flags), (fd, buffer, size, flags))
WRITES(sendto, flags, BUFFER, 1,
       (int fd, const void *buffer, size_t size, int flags, const Address *to, socklen_t length),
       (fd, buffer, size, flags, to, length))
WRITES(sendmsg, flags, message->msg_iov, message->msg_iovlen, (int fd, const struct msghdr *message, int flags),
       (fd, message, flags))

AT_OFFSET(pread, "pread", (int fd, void *buffer, size_t size, off_t at), (fd, buffer, size, at))
AT_OFFSET(pread64, "pread", (int fd, void *buffer, size_t size, off_t at), (fd, buffer, size, at))
AT_OFFSET(__pread_chk, "pread", (int fd, void *buffer, size_t size, off_t at, size_t room),
          (fd, buffer, size, at, room))
AT_OFFSET(__pread64_chk, "pread", (int fd, void *buffer, size_t size, off_t at, size_t room),
          (fd, buffer, size, at, room))
AT_OFFSET(preadv, "preadv", (int fd, Parts parts, int count, off_t at), (fd, parts, count, at))
AT_OFFSET(preadv64, "preadv", (int fd, Parts parts, int count, off_t at), (fd, parts, count, at))
AT_OFFSET(pwrite, "pwrite", (int fd, const void *buffer, size_t size, off_t at), (fd, buffer, size, at))
AT_OFFSET(pwrite64, "pwrite", (int fd, const void *buffer, size_t size, off_t at), (fd, buffer, size, at))
AT_OFFSET(pwritev, "pwritev", (int fd, Parts parts, int count, off_t at), (fd, parts, count, at))
AT_OFFSET(pwritev64, "pwritev", (int fd, Parts parts, int count, off_t at), (fd, parts, count, at))
AT_OFFSET(copy_file_range, "copy_file_range", (int from, off_t *from_at, int fd, off_t *at, size_t size, unsigned flags),
          (from, from_at, fd, at, size, flags))
AT_OFFSET(sendfile, "sendfile", (int fd, int from, off_t *at, size_t size), (fd, from, at, size))
AT_OFFSET(sendfile64, "sendfile", (int fd, int from, off_t *at, size_t size), (fd, from, at, size))

TRANSFERS(ssize_t, splice, "splice", unless(flags & 2 /* SPLICE_F_NONBLOCK */, on_fd(fd)),
          (int from, off_t *from_at, int fd, off_t *at, size_t size, unsigned flags),
          (from, from_at, fd, at, size, flags))
TRANSFERS(int, recvmmsg, "recvmmsg", unless(flags & MSG_DONTWAIT, on_source(fd)),
          (int fd, struct mmsghdr *messages, unsigned count, int flags, struct timespec *timeout),
          (fd, messages, count, flags, timeout))
TRANSFERS(int, sendmmsg, "sendmmsg", unless(flags & MSG_DONTWAIT, on_fd(fd)),
          (int fd, struct mmsghdr *messages, unsigned count, int flags), (fd, messages, count, flags))
// Up to 256 bytes it neither waits nor can be cut short.
TRANSFERS(ssize_t, getrandom, "getrandom", unless(size <= 256, waiting_for(FD_UNKNOWN)),
          (void *buffer, size_t size, unsigned flags), (buffer, size, flags))
// clang-format on
