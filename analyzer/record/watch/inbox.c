#include "record/watch/inbox.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

// A sender writes as soon as it has connected, so one that stays silent behind this many others is a stranger.
enum { MOST_SILENT = 256, LETTERS_AT_ONCE = 256 };

static int listener_fd;
static int epoll_fd;
static uint64_t run_secret;
static GQueue silent = G_QUEUE_INIT; // connections that have not written yet, oldest first

static void watch_fd(int fd) {
  epoll_ctl(epoll_fd, EPOLL_CTL_ADD, fd, &(struct epoll_event){EPOLLIN, {.fd = fd}});
}

int inbox_prepare(int listener, uint64_t secret) {
  listener_fd = listener;
  run_secret = secret;
  epoll_fd = epoll_create1(EPOLL_CLOEXEC);
  watch_fd(listener);
  return epoll_fd;
}

static bool is_welcome(const Message *message, const struct ucred *sender) {
  bool is_request =
      message->type == MESSAGE_AWAIT_FILE || message->type == MESSAGE_CATCH_UP || message->type == MESSAGE_FINISH;
  if (is_request)
    return sender->uid == geteuid() || sender->uid == 0;
  return message->secret == run_secret && sender->pid > 0;
}

// Keeps the first of the fds that came.
static int take_attachment(struct msghdr *header) {
  int first = -1;
  for (struct cmsghdr *part = CMSG_FIRSTHDR(header); part; part = CMSG_NXTHDR(header, part)) {
    for (size_t at = 0; part->cmsg_type == SCM_RIGHTS && CMSG_LEN(at + sizeof(int)) <= part->cmsg_len;
         at += sizeof(int)) {
      int fd;
      memcpy(&fd, CMSG_DATA(part) + at, sizeof fd);
      if (first < 0)
        first = fd;
      else
        close(fd);
    }
  }
  return first;
}

// Returns false when the sender has not written yet.
static bool read_letter(int connection, void (*receive)(Letter *letter)) {
  Letter letter = {.connection = connection};
  _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
  struct iovec content = {&letter.message, sizeof letter.message};
  struct msghdr header = {
      .msg_iov = &content, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof control};
  ssize_t size = recvmsg(connection, &header, MSG_CMSG_CLOEXEC);
  if (size < 0 && errno == EAGAIN)
    return false;
  letter.attached_fd = size < 0 ? -1 : take_attachment(&header);
  struct ucred sender = {0};
  getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &sender, &(socklen_t){sizeof sender});
  letter.pid = sender.pid;
  letter.message.name[sizeof letter.message.name - 1] = 0;
  if (size == sizeof letter.message && is_welcome(&letter.message, &sender))
    receive(&letter);
  if (letter.attached_fd >= 0)
    close(letter.attached_fd);
  if (letter.connection >= 0)
    close(letter.connection);
  return true;
}

static void read_those_no_longer_silent(void (*receive)(Letter *letter)) {
  struct epoll_event events[MOST_SILENT + 1];
  int count = silent.length ? epoll_wait(epoll_fd, events, G_N_ELEMENTS(events), 0) : 0;
  for (int i = 0; i < count; i++) {
    int fd = events[i].data.fd;
    if (!g_queue_remove(&silent, GINT_TO_POINTER(fd)))
      continue;
    epoll_ctl(epoll_fd, EPOLL_CTL_DEL, fd, NULL);
    if (!read_letter(fd, receive))
      close(fd);
  }
}

bool inbox_deliver(void (*receive)(Letter *letter)) {
  for (int count = 0; count < LETTERS_AT_ONCE; count++) {
    int connection = accept4(listener_fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    // After the accept: a sender has written on its last connection before it makes the next.
    read_those_no_longer_silent(receive);
    if (connection < 0)
      return true;
    if (read_letter(connection, receive))
      continue;
    if (silent.length == MOST_SILENT)
      close(GPOINTER_TO_INT(g_queue_pop_head(&silent)));
    g_queue_push_tail(&silent, GINT_TO_POINTER(connection));
    watch_fd(connection);
  }
  return false;
}

void *inbox_map(const Letter *letter, size_t least, size_t most, size_t *size) {
  int seals = fcntl(letter->attached_fd, F_GET_SEALS);
  struct stat status;
  if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstat(letter->attached_fd, &status) < 0 ||
      (size_t)status.st_size < least || (size_t)status.st_size > most)
    return NULL;
  *size = (size_t)status.st_size;
  void *memory = mmap(NULL, *size, PROT_READ | PROT_WRITE, MAP_SHARED, letter->attached_fd, 0);
  return memory == MAP_FAILED ? NULL : memory;
}
