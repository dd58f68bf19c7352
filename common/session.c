#include "common/session.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "common/system.h"
#include "common/text.h"

enum { BACKLOG = 4096 };

// The variable holds the fields in order, in hexadecimal, with a hyphen between.
typedef union {
  Session session;
  uint64_t fields[sizeof(Session) / sizeof(uint64_t)];
} SessionFields;
enum { FIELD_COUNT = sizeof(Session) / sizeof(uint64_t) };

void session_format(const Session *session, char entry[SESSION_ENTRY_SIZE]) {
  text_copy(entry, SESSION_ENTRY_SIZE, SESSION_VARIABLE);
  SessionFields all = {*session};
  for (size_t i = 0; i < FIELD_COUNT; i++) {
    size_t length = strlen(entry);
    (void)snprintf(entry + length, SESSION_ENTRY_SIZE - length, "%c%" PRIx64, i ? '-' : '=', all.fields[i]);
  }
}

bool session_parse(Session *session, const char *value) {
  SessionFields all;
  for (size_t i = 0; i < FIELD_COUNT; i++) {
    char *end = NULL;
    if (value)
      all.fields[i] = strtoull(value, &end, 16);
    if (end == value)
      return false;
    value = *end ? end + 1 : NULL;
  }
  *session = all.session;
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

enum { PROC_PATH_SIZE = 64 };

static void make_recorder_path(const Session *session, const char *name, char path[PROC_PATH_SIZE]) {
  text_copy(path, PROC_PATH_SIZE, "/proc/");
  text_append_number(path, PROC_PATH_SIZE, session->recorder_pid);
  text_append(path, PROC_PATH_SIZE, name);
}

// Returns -errno, or the length of the text, which is terminated.
static long read_start(const char *path, char *text, size_t size) {
  long fd = SYSTEM_CALL(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
  long length = fd < 0 ? fd : SYSTEM_CALL(read, fd, text, size - 1);
  text[length > 0 ? length : 0] = 0;
  if (fd >= 0)
    SYSTEM_CALL(close, fd);
  return length;
}

// The pid is another process's once the recorder has gone, or in another namespace. The recorder's third word is the
// session's address (start.h).
static bool is_recorder_at_its_pid(const Session *session) {
  enum { MOST_TRIES = 20000 }; // the file is empty for a moment during an exec, and sleeping may be denied
  char path[PROC_PATH_SIZE];
  char words[PATH_MAX];
  make_recorder_path(session, "/cmdline", path);
  long length = 0;
  for (int tries = 0; length == 0 && tries < MOST_TRIES; tries++)
    length = read_start(path, words, sizeof words);
  const char *word = words;
  for (int skipped = 0; skipped < 2 && word < words + length; skipped++)
    word += strlen(word) + 1;
  return word < words + length && strtoull(word, NULL, 10) == session->address;
}

bool session_raise_flag(const Session *session, SessionFlag flag) {
  if (!is_recorder_at_its_pid(session))
    return false;
  char path[PROC_PATH_SIZE];
  make_recorder_path(session, "/fd/", path);
  text_append_number(path, sizeof path, flag);
  char content[2];
  if (read_start(path, content, sizeof content) == 0)
    return true;
  long fd = SYSTEM_CALL(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_TRUNC);
  if (fd >= 0)
    SYSTEM_CALL(close, fd);
  return false;
}

uint32_t session_owner(void) {
  return (uint32_t)SYSTEM_CALL(geteuid);
}

int session_listen(const Session *session) {
  int fd = open_socket(session, SYS_bind);
  if (fd < 0)
    return fd;
  long result = SYSTEM_CALL(listen, fd, BACKLOG);
  if (result >= 0)
    result = SYSTEM_CALL(fcntl, fd, F_DUPFD_CLOEXEC, SESSION_LAST_FD + 1);
  SYSTEM_CALL(close, fd);
  return (int)result;
}
