#include "preload/complain.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "common/system.h"
#include "common/system_calls.h"
#include "common/text.h"

static struct stat first_stderr;

// The constructor says which call a seccomp filter denies, and that may be any of these. Each is then left out.
#define IF_ALLOWED(name, ...) (system_call_is_denied(SYS_##name) ? 0 : SYSTEM_CALL(name, __VA_ARGS__))

void complain_prepare(void) {
  IF_ALLOWED(fstat, STDERR_FILENO, &first_stderr);
}

static bool stderr_takes_a_line(void) {
  struct stat status = {0};
  struct pollfd writable = {.fd = STDERR_FILENO, .events = POLLOUT, .revents = POLLOUT};
  return IF_ALLOWED(fstat, STDERR_FILENO, &status) == 0 && status.st_dev == first_stderr.st_dev &&
         status.st_ino == first_stderr.st_ino && IF_ALLOWED(ppoll, &writable, 1, &(struct timespec){0}) >= 0 &&
         writable.revents == POLLOUT;
}

static void write_without_signals(const char *line) {
  uint64_t raised_by_writes = SIGNAL_BIT(SIGPIPE) | SIGNAL_BIT(SIGXFSZ) | SIGNAL_BIT(SIGTTOU);
  uint64_t old_mask = 0;
  IF_ALLOWED(rt_sigprocmask, SIG_BLOCK, &raised_by_writes, &old_mask, sizeof old_mask);
  struct iovec text = {(char *)line, strlen(line)};
  long result = system_call_is_denied(SYS_write) ? IF_ALLOWED(writev, STDERR_FILENO, &text, 1)
                                                 : SYSTEM_CALL(write, STDERR_FILENO, line, text.iov_len);
  if (result == -EPIPE || result == -EFBIG) {
    uint64_t raised = SIGNAL_BIT(result == -EPIPE ? SIGPIPE : SIGXFSZ);
    IF_ALLOWED(rt_sigtimedwait, &raised, NULL, &(struct timespec){0}, sizeof raised);
  }
  IF_ALLOWED(rt_sigprocmask, SIG_SETMASK, &old_mask, NULL, sizeof old_mask);
}

void complain(const char *const *parts) {
  char line[512] = "loopspy: ";
  for (; *parts; parts++)
    text_append(line, sizeof line - 1, *parts);
  text_append(line, sizeof line, "\n");
  if (stderr_takes_a_line())
    write_without_signals(line);
}

void complain_once(const char *const *parts) {
  static atomic_flag has_complained;
  if (!atomic_flag_test_and_set(&has_complained))
    complain(parts);
}
