#include "common/session.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "common/system.h"
#include "common/text.h"

enum { BACKLOG = 4096 };

void session_format(const Session *session, char entry[SESSION_ENTRY_SIZE]) {
  (void)snprintf(entry, SESSION_ENTRY_SIZE, "%s=%" PRIx64 "-%" PRIx64 "-%" PRIx64 "-%" PRIx64 "-%" PRIx64,
                 SESSION_VARIABLE, session->address, session->secret, session->start_ns, session->threshold_ns,
                 session->recorder_pid);
}

bool session_parse(Session *session, const char *value) {
  uint64_t *fields[] = {&session->address, &session->secret, &session->start_ns, &session->threshold_ns,
                        &session->recorder_pid};
  for (size_t i = 0; i < sizeof fields / sizeof *fields; i++) {
    char *end = NULL;
    if (value)
      *fields[i] = strtoull(value, &end, 16);
    if (end == value)
      return false;
    value = *end ? end + 1 : NULL;
  }
  return !value && session->threshold_ns;
}

static socklen_t make_address(const Session *session, struct sockaddr_un *address) {
  *address = (struct sockaddr_un){.sun_family = AF_UNIX, .sun_path = "\0" SESSION_SOCKET_PREFIX};
  char *name = address->sun_path + 1;
  text_append_number(name, sizeof address->sun_path - 1, session->address);
  return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + strlen(name));
}

// `attach` is the number of the bind or the connect system call. Returns the socket, or -errno.
static int open_socket(const Session *session, long attach) {
  int fd = (int)SYSTEM_CALL(socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK);
  if (fd < 0)
    return fd;
  struct sockaddr_un address;
  socklen_t length = make_address(session, &address);
  long result = raw_syscall6(attach, fd, (long)&address, length, 0, 0, 0);
  if (result < 0)
    SYSTEM_CALL(close, fd);
  return result < 0 ? (int)result : fd;
}

static long send_on(int fd, Message *message, int attached_fd) {
  struct iovec content = {message, sizeof *message};
  struct msghdr header = {.msg_iov = &content, .msg_iovlen = 1};
  _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))] = {0};
  if (attached_fd >= 0) {
    header.msg_control = control;
    header.msg_controllen = sizeof control;
    struct cmsghdr *rights = (struct cmsghdr *)control;
    *rights = (struct cmsghdr){.cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(rights), &attached_fd, sizeof(int));
  }
  return SYSTEM_CALL(sendmsg, fd, &header, MSG_NOSIGNAL);
}

int session_connect(const Session *session) {
  return open_socket(session, SYS_connect);
}

int session_write(const Session *session, int connection, MessageType type, int32_t subject, const char *name,
                  int attached_fd) {
  Message message = {session->secret, type, (int32_t)SYSTEM_CALL(getpid), (int32_t)SYSTEM_CALL(getppid), subject, ""};
  text_copy(message.name, sizeof message.name, name);
  long result = send_on(connection, &message, attached_fd);
  return result < 0 ? (int)result : 0;
}

int session_send(const Session *session, MessageType type, int32_t subject, const char *name, int attached_fd) {
  int fd = session_connect(session);
  if (fd < 0)
    return fd;
  int result = session_write(session, fd, type, subject, name, attached_fd);
  SYSTEM_CALL(close, fd);
  return result;
}

bool session_is_on(const Session *session) {
  return session_send(session, MESSAGE_LOOK, LOOK_AT_LOOPS, "", NO_ATTACHMENT) != -ECONNREFUSED;
}

void session_ask(const Session *session, MessageType type, uint64_t timeout_ns) {
  int fd = session_connect(session);
  if (fd < 0)
    return;
  session_write(session, fd, type, 0, "", NO_ATTACHMENT);
  struct pollfd answer = {.fd = fd, .events = POLLIN};
  struct timespec left = timespec_of(timeout_ns); // the kernel counts it down
  while (SYSTEM_CALL(ppoll, &answer, 1, &left) == -EINTR) {
  }
  SYSTEM_CALL(close, fd);
}

uint32_t session_birthmark(uint64_t time_ns) {
  return (uint32_t)SYSTEM_CALL(geteuid) << 16 | (uint16_t)(time_ns / NS_PER_S);
}

int session_listen(const Session *session) {
  int fd = open_socket(session, SYS_bind);
  if (fd < 0)
    return fd;
  long result = SYSTEM_CALL(listen, fd, BACKLOG);
  if (result >= 0)
    result = SYSTEM_CALL(fcntl, fd, F_DUPFD_CLOEXEC, 3);
  SYSTEM_CALL(close, fd);
  return (int)result;
}
