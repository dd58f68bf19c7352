// Reads and writes.
#include <fcntl.h>
#include <sys/socket.h>

#include "preload/call.h"
#include "preload/mend_transfer.h"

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

#define TRANSFERS(is_idle, type, name, label, subject, parameters, arguments, call)                                    \
  HOOK_UNLESS(is_idle, type, name, parameters, arguments) {                                                            \
    return TIMED(label, subject, false, call);                                                                         \
  }

// The rest of a peek cannot be had by itself.
#define READS(name, label, flags, size, parameters, arguments, rest_arguments)                                         \
  TRANSFERS(reads_at_once(fd, flags), ssize_t, name, label, on_fd(fd), parameters, arguments,                          \
            (flags)&MSG_WAITALL && (flags)&MSG_PEEK                                                                    \
                ? UNSTOPPED(name, arguments)                                                                           \
                : WHOLE(name, fd, (flags)&MSG_WAITALL ? TRANSFER_READ_ALL : TRANSFER_READ, size, arguments,            \
                        PASS_ON(name, rest_arguments)))

#define WRITES(name, flags, parts, count, parameters, arguments)                                                       \
  TRANSFERS(never_waits(fd, flags), ssize_t, name, #name, on_fd(fd), parameters, arguments,                            \
            WHOLE(name, fd, TRANSFER_WRITE, parts_size(parts, count), arguments,                                       \
                  transfer_write_rest(fd, parts_rest(parts, (size_t)done), flags)))

// The kernel moves the offsets on.
#define COPIES(name, label, parameters, arguments, rest_arguments)                                                     \
  TRANSFERS(never_waits(fd, 0), ssize_t, name, label, on_fd(fd), parameters, arguments,                                \
            WHOLE(name, fd, TRANSFER_COPY, size, arguments, PASS_ON(name, rest_arguments)))

// No wake-up cuts a call on a file short.
#define AT_OFFSET(name, label, parameters, arguments)                                                                  \
  TRANSFERS(!thread_slot(), ssize_t, name, label, on_fd(fd), parameters, arguments, PASS_ON(name, arguments))

// With the offset -1, the fd need not be a file.
#define AT_ANY_OFFSET(name, label)                                                                                     \
  TRANSFERS(never_waits(fd, 0), ssize_t, name, label, on_fd(fd),                                                       \
            (int fd, Parts parts, int count, off_t at, int flags), (fd, parts, count, at, flags),                      \
            at == -1 ? UNSTOPPED(name, (fd, parts, count, at, flags)) : REAL(name)(fd, parts, count, at, flags))

// Their results do not tell whether they were cut short.
#define UNMENDABLE(is_idle, type, name, parameters, arguments)                                                         \
  TRANSFERS(is_idle, type, name, #name, on_fd(fd), parameters, arguments, UNSTOPPED(name, arguments))

typedef const struct iovec *Parts;
typedef struct sockaddr Address;

#define REST buffer + done, size - (size_t)done
#define BUFFER (&(struct iovec){(void *)buffer, size})
// transfer_may_go_on does the waiting, so that a timeout does not start again.
#define NO_WAITALL (flags & ~MSG_WAITALL)

// clang-format off
READS(read, "read", 0, size, (int fd, char *buffer, size_t size), (fd, buffer, size), (fd, REST))
READS(__read_chk, "read", 0, size, (int fd, char *buffer, size_t size, size_t room), (fd, buffer, size, room),
      (fd, REST, room))
READS(readv, "readv", 0, parts_size(parts, (size_t)count), (int fd, Parts parts, int count), (fd, parts, count),
      (fd, (struct iovec[]){parts_rest(parts, (size_t)done)}, 1))
READS(recv, "recv", flags, size, (int fd, char *buffer, size_t size, int flags), (fd, buffer, size, flags),
      (fd, REST, NO_WAITALL))
READS(__recv_chk, "recv", flags, size, (int fd, char *buffer, size_t size, size_t room, int flags),
      (fd, buffer, size, room, flags), (fd, REST, room, NO_WAITALL))
READS(recvfrom, "recvfrom", flags, size,
      (int fd, char *buffer, size_t size, int flags, Address *from, socklen_t *length),
      (fd, buffer, size, flags, from, length), (fd, REST, NO_WAITALL, NULL, NULL))
READS(__recvfrom_chk, "recvfrom", flags, size,
      (int fd, char *buffer, size_t size, size_t room, int flags, Address *from, socklen_t *length),
      (fd, buffer, size, room, flags, from, length), (fd, REST, room, NO_WAITALL, NULL, NULL))
// The rest of a message may come with fds.
TRANSFERS(reads_at_once(fd, flags), ssize_t, recvmsg, "recvmsg", on_fd(fd), (int fd, struct msghdr *message, int flags),
          (fd, message, flags),
          flags & MSG_WAITALL ? UNSTOPPED(recvmsg, (fd, message, flags))
                              : ON_SOCKET(recvmsg, fd, TRANSFER_READ, (fd, message, flags)))

WRITES(write, 0, BUFFER, 1, (int fd, const void *buffer, size_t size), (fd, buffer, size))
WRITES(writev, 0, parts, (size_t)count, (int fd, Parts parts, int count), (fd, parts, count))
WRITES(send, flags, BUFFER, 1, (int fd, const void *buffer, size_t size, int flags), (fd, buffer, size, flags))
WRITES(sendto, flags, BUFFER, 1,
       (int fd, const void *buffer, size_t size, int flags, const Address *to, socklen_t length),
       (fd, buffer, size, flags, to, length))
WRITES(sendmsg, flags, message->msg_iov, message->msg_iovlen, (int fd, const struct msghdr *message, int flags),
       (fd, message, flags))

COPIES(sendfile, "sendfile", (int fd, int from, off_t *at, size_t size), (fd, from, at, size),
       (fd, from, at, size - (size_t)done))
COPIES(sendfile64, "sendfile", (int fd, int from, off_t *at, size_t size), (fd, from, at, size),
       (fd, from, at, size - (size_t)done))
COPIES(copy_file_range, "copy_file_range", (int from, off_t *from_at, int fd, off_t *at, size_t size, unsigned flags),
       (from, from_at, fd, at, size, flags), (from, from_at, fd, at, size - (size_t)done, flags))
TRANSFERS(size <= WHOLE_RANDOM_BYTES, ssize_t, getrandom, "getrandom", waiting_for(FD_UNKNOWN),
          (char *buffer, size_t size, unsigned flags), (buffer, size, flags),
          WHOLE(getrandom, -1, TRANSFER_COPY, size, (buffer, size, flags), REAL(getrandom)(REST, flags)))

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
AT_ANY_OFFSET(preadv2, "preadv")
AT_ANY_OFFSET(preadv64v2, "preadv")
AT_ANY_OFFSET(pwritev2, "pwritev")
AT_ANY_OFFSET(pwritev64v2, "pwritev")

// SPLICE_F_NONBLOCK speaks for the pipe, not for a socket at the other end.
UNMENDABLE(flags & SPLICE_F_NONBLOCK && (never_waits(from, 0) || never_waits(fd, 0)), ssize_t, splice,
           (int from, off_t *from_at, int fd, off_t *at, size_t size, unsigned flags),
           (from, from_at, fd, at, size, flags))
UNMENDABLE(flags & SPLICE_F_NONBLOCK, ssize_t, tee, (int from, int fd, size_t size, unsigned flags),
           (from, fd, size, flags))
UNMENDABLE(flags & SPLICE_F_NONBLOCK, ssize_t, vmsplice, (int fd, Parts parts, size_t count, unsigned flags),
           (fd, parts, count, flags))
UNMENDABLE(reads_at_once(fd, flags), int, recvmmsg,
           (int fd, struct mmsghdr *messages, unsigned count, int flags, struct timespec *timeout),
           (fd, messages, count, flags, timeout))
UNMENDABLE(never_waits(fd, flags), int, sendmmsg, (int fd, struct mmsghdr *messages, unsigned count, int flags),
           (fd, messages, count, flags))
// clang-format on
