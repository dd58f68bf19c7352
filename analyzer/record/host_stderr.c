// A file, a terminal and the journal are simply held: nobody waits for their end, and an fd that shares the host's
// offset cannot write over the host's lines.
//
// Whoever reads a pipe or a socket does wait, until the last writer has closed it. A pipe that we may open is kept by
// an O_PATH fd, which is no writer, and opened for each line. Any other is held only while the first process holds it
// too, which a thread checks, as the kernel tells nobody of a close.
#include "record/host_stderr.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <unistd.h>

#include "common/system.h"

// Daemons let go of their stderr early, so the checks start often and grow rarer with the run's age.
enum { FIRST_CHECK_MS = 2, RAREST_CHECK_MS = 100, AGE_PER_CHECK = 100 };
// A program that closes its stderr as it exits is not a daemon, and still gets the last announcements.
enum { EXITING_MS = 100 };

static struct {
  GMutex lock; // of fd
  int fd;
  bool is_path;
  bool is_awaited;
  bool is_chatty;
  struct stat status;
  pid_t first_pid;
} host = {.fd = -1};

static int reopen(int fd, int flags) {
  g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
  return open(path, flags | O_NONBLOCK | O_CLOEXEC);
}

static int path_of_pipe(void) {
  int trial = reopen(STDERR_FILENO, O_WRONLY);
  if (trial < 0)
    return -1;
  close(trial);
  return reopen(STDERR_FILENO, O_PATH);
}

// A socket's peer tells, where JOURNAL_STREAM may have been dropped from the environment.
static bool is_journal(void) {
  struct sockaddr_un peer = {0};
  socklen_t size = sizeof peer - 1;
  return !getpeername(STDERR_FILENO, (struct sockaddr *)&peer, &size) && peer.sun_family == AF_UNIX &&
         g_pattern_match_simple("*/systemd/journal*/stdout", peer.sun_path);
}

void host_stderr_release(void) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&host.lock);
  if (host.fd < 0 || !host.is_awaited)
    return;
  close(host.fd);
  host.fd = -1;
}

static bool is_same_stream(const char *folder, int fd) {
  g_autofree char *path = g_strdup_printf("%s/%d", folder, fd);
  struct stat status;
  return !stat(path, &status) && status.st_dev == host.status.st_dev && status.st_ino == host.status.st_ino;
}

typedef enum { HOLDS, HAS_LET_GO, CANNOT_TELL } Holding;

// The stream may be at another number, as while a shell redirects one command. Links are read first, since a stat of
// each of the host's files could hang on a network.
static Holding find_stream(const char *folder, int *fd) {
  if (is_same_stream(folder, *fd))
    return HOLDS;
  g_autoptr(GDir) fds = g_dir_open(folder, 0, NULL);
  g_autofree char *own_link = g_strdup_printf("/proc/self/fd/%d", host.fd);
  g_autofree char *own_target = g_file_read_link(own_link, NULL);
  Holding holding = CANNOT_TELL;
  for (const char *name; fds && holding != HOLDS && (name = g_dir_read_name(fds));) {
    g_autofree char *link = g_build_filename(folder, name, NULL);
    g_autofree char *target = g_file_read_link(link, NULL);
    if (target)
      holding = g_strcmp0(target, own_target) ? HAS_LET_GO : HOLDS;
    if (holding == HOLDS)
      *fd = (int)strtol(name, NULL, 10);
  }
  return holding;
}

static bool has_exited(int pidfd, int64_t patience_ms) {
  return poll(&(struct pollfd){.fd = pidfd, .events = POLLIN}, 1, (int)patience_ms) > 0;
}

static void *watch_first_process(void *unused) {
  g_autofree char *folder = g_strdup_printf("/proc/%d/fd", host.first_pid);
  int pidfd = (int)SYSTEM_CALL(pidfd_open, host.first_pid, 0);
  int fd = STDERR_FILENO;
  Holding holding = HOLDS;
  for (int64_t start_us = g_get_monotonic_time(); holding == HOLDS;) {
    int64_t age_ms = (g_get_monotonic_time() - start_us) / 1000;
    if (has_exited(pidfd, CLAMP(age_ms / AGE_PER_CHECK, FIRST_CHECK_MS, RAREST_CHECK_MS)))
      holding = CANNOT_TELL;
    else if (find_stream(folder, &fd) != HOLDS) // it may have moved during the search
      holding = find_stream(folder, &fd);
  }
  if (!host.is_chatty || (holding == HAS_LET_GO && !has_exited(pidfd, EXITING_MS)))
    host_stderr_release();
  if (pidfd >= 0)
    close(pidfd);
  return unused;
}

void host_stderr_open(pid_t first_pid, bool is_chatty) {
  host.first_pid = first_pid;
  host.is_chatty = is_chatty;
  if (fstat(STDERR_FILENO, &host.status) || (fcntl(STDERR_FILENO, F_GETFL) & O_ACCMODE) == O_RDONLY)
    return;
  bool is_pipe = S_ISFIFO(host.status.st_mode);
  // Announcements have to be there before the reader sees the end.
  host.fd = is_pipe && !is_chatty ? path_of_pipe() : -1;
  host.is_path = host.fd >= 0;
  if (host.is_path)
    return;
  host.fd = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  host.is_awaited = is_pipe || (S_ISSOCK(host.status.st_mode) && !is_journal()) || (!is_chatty && isatty(host.fd));
  if (!host.is_awaited)
    return;
  GThread *watcher = g_thread_try_new("stderr", watch_first_process, NULL, NULL);
  if (watcher)
    g_thread_unref(watcher);
  else
    host_stderr_release();
}

// O_NONBLOCK would change the host's fd too.
static ssize_t write_to_shared(int fd, const char *line, size_t length) {
  if (S_ISSOCK(host.status.st_mode))
    return send(fd, line, length, MSG_DONTWAIT | MSG_NOSIGNAL);
  if (S_ISFIFO(host.status.st_mode)) {
    ssize_t wrote = pwritev2(fd, &(struct iovec){(void *)line, length}, 1, -1, RWF_NOWAIT);
    if (wrote >= 0 || errno == EAGAIN)
      return wrote;
  }
  return poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, 0) == 1 ? write(fd, line, length) : -1;
}

bool host_stderr_write(const char *line) {
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&host.lock);
  if (!host.is_path)
    return host.fd >= 0 && write_to_shared(host.fd, line, strlen(line)) > 0;
  int fd = reopen(host.fd, O_WRONLY);
  bool is_written = fd >= 0 && write(fd, line, strlen(line)) > 0;
  if (fd >= 0)
    close(fd);
  return is_written;
}
