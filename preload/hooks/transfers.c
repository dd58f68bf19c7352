// Reads and writes.
#include <fcntl.h>
#include <sys/socket.h>

#include "preload/call.h"
#include "preload/mend.h"

INLINE bool never_waits(int fd, int flags) {
  return flags & MSG_DONTWAIT || fd_state(fd).never_waits;
}

// A loop that reads from one non-blocking fd after another is running many callbacks, not a slow one.
INLINE bool reads_at_once(int fd, int flags) {
  if (!never_waits(fd, flags))
    return false;
  SharedThread *slot = thread_slot();
  if (slot && thread_notes(slot)->last_source != fd) {
    thread_notes(slot)->last_source = fd;
    PUBLISH_ADD(slot->sources, 1);
  }
  return true;
}

#define TRANSFERS(is_idle, type, name, label, subject, parameters, arguments)                                          \
  HOOK_UNLESS(is_idle, type, name, parameters, arguments) {                                                            \
    return TIMED(label, subject, false, UNINTERRUPTED(name, arguments));                                               \
  }

#define READS(name, label, flags, parameters, arguments)                                                               \
  TRANSFERS(reads_at_once(fd, flags), ssize_t, name, label, on_fd(fd), parameters, arguments)

#define WRITES(name, flags, parts, part_count, parameters, arguments)                                                  \
  HOOK_UNLESS(never_waits(fd, flags), ssize_t, name, parameters, arguments) {                                          \
    return TIMED(#name, on_fd(fd), false, WRITTEN_WHOLE(fd, parts, part_count, flags, name, arguments));               \
  }

// No signal cuts a call on a file short, so off a loop there is nothing to mend.
#define AT_OFFSET(name, label, parameters, arguments)                                                                  \
  TRANSFERS(!thread_slot(), ssize_t, name, label, on_fd(fd), parameters, arguments)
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

TRANSFERS(flags & SPLICE_F_NONBLOCK, ssize_t, splice, "splice", on_fd(fd),
          (int from, off_t *from_at, int fd, off_t *at, size_t size, unsigned flags),
          (from, from_at, fd, at, size, flags))
TRANSFERS(reads_at_once(fd, flags), int, recvmmsg, "recvmmsg", on_fd(fd),
          (int fd, struct mmsghdr *messages, unsigned count, int flags, struct timespec *timeout),
          (fd, messages, count, flags, timeout))
TRANSFERS(never_waits(fd, flags), int, sendmmsg, "sendmmsg", on_fd(fd),
          (int fd, struct mmsghdr *messages, unsigned count, int flags), (fd, messages, count, flags))
// Up to 256 bytes it neither waits nor can be cut short.
TRANSFERS(size <= 256, ssize_t, getrandom, "getrandom", waiting_for(FD_UNKNOWN),
          (void *buffer, size_t size, unsigned flags), (buffer, size, flags))
// clang-format on
