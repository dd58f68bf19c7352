#include "common/system_calls.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/system.h"

// A limit of 1 byte also keeps a core from a handler such as systemd-coredump, where 0 does not.
static const struct rlimit NO_CORE = {1, 1};
static const uint64_t ALL_SIGNALS = ~0ULL;
enum { NO_FD = -1, SOCKET_FLAGS = SOCK_CLOEXEC | SOCK_NONBLOCK };

// clang-format off
#define ROW(user, tolerated, name, ...) {#name, SYS_##name, user, tolerated, {__VA_ARGS__}}
#define LIBRARY(name, ...) ROW(CALL_LIBRARY, 0, name, __VA_ARGS__)
#define LIBRARY_MAY_FAIL(name, ...) ROW(CALL_LIBRARY, ANY_ERROR, name, __VA_ARGS__)
#define RECORDER(name, ...) ROW(CALL_RECORDER, 0, name, __VA_ARGS__)
#define RECORDER_MAY_FAIL(name, ...) ROW(CALL_RECORDER, ANY_ERROR, name, __VA_ARGS__)
#define EXTRA(name, ...) ROW(CALL_EXTRA, ANY_ERROR, name, __VA_ARGS__)
#define ASSUMED(name) ROW(CALL_ASSUMED, 0, name, 0)

// tests/test_seccomp.py fails when the library makes a call that has no row.
const SystemCall SYSTEM_CALLS[] = {
    ASSUMED(clone), ASSUMED(execve), ASSUMED(exit_group),
    ASSUMED(pidfd_open), ASSUMED(recvfrom), ASSUMED(sendfile), ASSUMED(getrandom), // hooks: only for the host's own call

    // These come first and take effect: the child leaves no core, runs no handler and cannot write to stderr.
    LIBRARY_MAY_FAIL(prlimit64, 0, RLIMIT_CORE, (long)&NO_CORE),
    LIBRARY_MAY_FAIL(prctl, PR_SET_DUMPABLE, 0),
    LIBRARY(rt_sigprocmask, SIG_BLOCK, (long)&ALL_SIGNALS, 0, sizeof ALL_SIGNALS),
    LIBRARY(close, STDERR_FILENO),
    // Then these, before another call takes the fd.
    LIBRARY(fstat, STDERR_FILENO),
    LIBRARY(write, STDERR_FILENO),
    ROW(CALL_FALLBACK, ANY_ERROR, writev, STDERR_FILENO), // to say that write is denied

    LIBRARY(clock_gettime, CLOCK_THREAD_CPUTIME_ID),
    LIBRARY(connect, NO_FD),
    LIBRARY(faccessat, AT_FDCWD, 0, X_OK),
    LIBRARY(fcntl, NO_FD, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL),
    LIBRARY(fcntl, NO_FD, F_GETFL),
    LIBRARY(fstat, NO_FD),
    LIBRARY(ftruncate, NO_FD),
    LIBRARY(futex, 0, FUTEX_WAIT_BITSET),
    LIBRARY(futex, 0, FUTEX_WAKE, 1),
    LIBRARY_MAY_FAIL(getcwd, 0),
    LIBRARY(getgid, 0),
    LIBRARY_MAY_FAIL(getpeername, NO_FD),
    LIBRARY(getpid, 0),
    LIBRARY(getppid, 0),
    LIBRARY(getsockopt, NO_FD, SOL_SOCKET, SO_ACCEPTCONN),
    LIBRARY(getsockopt, NO_FD, SOL_SOCKET, SO_SNDTIMEO),
    LIBRARY(gettid, 0),
    LIBRARY(getuid, 0),
    LIBRARY_MAY_FAIL(madvise, 0, 0, MADV_WIPEONFORK),
    LIBRARY(memfd_create, 0, MFD_CLOEXEC | MFD_ALLOW_SEALING),
    LIBRARY(mmap, 0, 0, PROT_READ | PROT_WRITE, MAP_SHARED),
    LIBRARY(munmap, 0),
    LIBRARY(nanosleep, 0),
    LIBRARY(newfstatat, AT_FDCWD),
    LIBRARY_MAY_FAIL(openat, AT_FDCWD, 0, O_RDONLY | O_CLOEXEC | O_TRUNC),
    LIBRARY(openat, AT_FDCWD, 0, O_RDONLY | O_CLOEXEC | O_NONBLOCK),
    LIBRARY(ppoll, 0, 1),
    LIBRARY_MAY_FAIL(prctl, PR_GET_NAME),
    LIBRARY_MAY_FAIL(prctl, PR_SET_PTRACER),
    LIBRARY(pread64, NO_FD),
    LIBRARY(prlimit64, 0, RLIMIT_FSIZE),
    LIBRARY(read, NO_FD),
    LIBRARY(readlink, 0),
    LIBRARY_MAY_FAIL(readlinkat, AT_FDCWD),
    LIBRARY(rt_sigaction, SIGTERM, 0, 0, sizeof ALL_SIGNALS),
    LIBRARY(rt_sigtimedwait, 0),
    LIBRARY(sendmsg, NO_FD, 0, MSG_NOSIGNAL),
    LIBRARY(sendto, NO_FD, 0, 0, MSG_NOSIGNAL),
    LIBRARY(sigaltstack, 0),
    LIBRARY(socket, AF_UNIX, SOCK_SEQPACKET | SOCKET_FLAGS),
    LIBRARY(write, NO_FD),

    // To start the recorder.
    RECORDER(bind, NO_FD),
    RECORDER_MAY_FAIL(close_range, ~0U, ~0U),
    RECORDER(dup3, NO_FD),
    RECORDER(fcntl, NO_FD, F_DUPFD_CLOEXEC),
    RECORDER(fcntl, NO_FD, F_SETFD),
    RECORDER(geteuid, 0),
    RECORDER_MAY_FAIL(getrandom, 0),
    RECORDER(listen, NO_FD),
    RECORDER_MAY_FAIL(prctl, PR_GET_CHILD_SUBREAPER),
    RECORDER(setsid, 0),

    // The recorder's own, and those that libc, GLib and libunwind make for it.
    RECORDER(accept4, NO_FD, 0, 0, SOCKET_FLAGS),
    RECORDER_MAY_FAIL(capget, 0),
    RECORDER_MAY_FAIL(chdir, 0),
    RECORDER_MAY_FAIL(clock_nanosleep, CLOCK_REALTIME),
    ROW(CALL_RECORDER, ENOSYS, clone3, 0),
    RECORDER(dup2, NO_FD),
    RECORDER(epoll_create1, O_CLOEXEC),
    RECORDER(epoll_ctl, NO_FD),
    RECORDER(epoll_wait, NO_FD),
    RECORDER_MAY_FAIL(fchmod, NO_FD),
    RECORDER_MAY_FAIL(fgetxattr, NO_FD),
    RECORDER_MAY_FAIL(flock, NO_FD),
    RECORDER(getdents64, NO_FD),
    RECORDER(getegid, 0),
    RECORDER_MAY_FAIL(getgroups, 0),
    RECORDER_MAY_FAIL(getpriority, 0),
    RECORDER(getsockopt, NO_FD, SOL_SOCKET, SO_PEERCRED),
    RECORDER_MAY_FAIL(ioctl, NO_FD, TCGETS),
    RECORDER_MAY_FAIL(kill, INT32_MAX, 0),
    RECORDER(lseek, NO_FD),
    RECORDER_MAY_FAIL(mkdir, 0),
    RECORDER_MAY_FAIL(mremap, 0),
    RECORDER(openat, AT_FDCWD, 0, O_WRONLY | O_CREAT | O_CLOEXEC),
    RECORDER_MAY_FAIL(openat2, NO_FD),
    RECORDER_MAY_FAIL(pidfd_open, 0),
    RECORDER_MAY_FAIL(pipe2, 0, O_CLOEXEC | O_NONBLOCK),
    RECORDER(poll, 0, 1),
    RECORDER_MAY_FAIL(prctl, PR_SET_NAME),
    RECORDER_MAY_FAIL(prctl, PR_SET_PDEATHSIG),
    RECORDER_MAY_FAIL(prctl, PR_SET_TIMERSLACK),
    RECORDER(pwrite64, NO_FD),
    RECORDER_MAY_FAIL(pwritev2, NO_FD),
    RECORDER(recvmsg, NO_FD, 0, MSG_CMSG_CLOEXEC),
    RECORDER_MAY_FAIL(rename, 0),
    RECORDER(sched_getaffinity, 0),
    RECORDER(signalfd4, NO_FD),
    RECORDER_MAY_FAIL(statx, NO_FD),
    RECORDER_MAY_FAIL(sysinfo, 0),
    RECORDER(timer_create, CLOCK_MONOTONIC),
    RECORDER(timer_settime, -1),
    RECORDER_MAY_FAIL(uname, 0),
    RECORDER_MAY_FAIL(unlink, 0),

    // Either will do to reap the child that tries the calls.
    ROW(CALL_RECORDER | CALL_FALLBACK, 0, wait4, -1, 0, WNOHANG | __WCLONE),
    ROW(CALL_RECORDER | CALL_FALLBACK, 0, waitid, P_ALL, 0, 0, WEXITED | WNOHANG),


    EXTRA(pidfd_getfd, NO_FD),
    EXTRA(process_vm_readv, 0),
    EXTRA(ptrace, -1),
    EXTRA(sched_setaffinity, -1),
    EXTRA(sched_setattr, -1),
    EXTRA(setfsgid, -1),
    EXTRA(setfsuid, -1),
    EXTRA(setgroups, -1),
    EXTRA(setresgid, -1, -1, -1),
    EXTRA(setresuid, -1, -1, -1),
};
// clang-format on
enum { COUNT = sizeof SYSTEM_CALLS / sizeof *SYSTEM_CALLS };
const size_t SYSTEM_CALL_COUNT = COUNT;

// The outcome of a row: 0, an errno, or this.
enum { FATAL = UINT8_MAX };
static uint8_t outcomes[COUNT];

// Returns the number after the label, or -1. A long list of groups may come first, so the file is read in pieces.
static long read_number(long fd, char *text, size_t size, const char *label) {
  enum { OVERLAP = 128 };
  for (;;) {
    const char *found = strstr(text, label);
    if (found && strchr(found + 1, '\n'))
      return (long)strtoull(found + strlen(label), NULL, 10);
    size_t length = strlen(text);
    size_t kept = length < OVERLAP ? length : OVERLAP;
    memmove(text, text + length - kept, kept);
    long added = SYSTEM_CALL(read, fd, text + kept, size - kept - 1);
    text[kept + (size_t)(added > 0 ? added : 0)] = 0;
    if (added <= 0)
      return -1;
  }
}

uint64_t seccomp_filter_count(void) {
  long fd = SYSTEM_CALL(openat, AT_FDCWD, "/proc/thread-self/status", O_RDONLY | O_CLOEXEC);
  if (fd < 0) {
    long mode = SYSTEM_CALL(prctl, PR_GET_SECCOMP);
    return mode == 0 || mode == -EINVAL ? 0 : SOME_FILTERS;
  }
  char text[2048] = "";
  long count = read_number(fd, text, sizeof text, "\nSeccomp:") > 0
                   ? read_number(fd, text, sizeof text, "\nSeccomp_filters:")
                   : 0;
  SYSTEM_CALL(close, fd);
  return count < 0 ? SOME_FILTERS : (uint64_t)count;
}

// Shared with the children.
typedef struct {
  unsigned users;
  size_t next; // the row being tried, and COUNT after the last
  uint8_t outcomes[COUNT];
} Trial;

// What the kernel itself answers to the rows' arguments.
static bool is_about_arguments(long error) {
  return error == EBADF || error == EFAULT || error == EINVAL || error == ECHILD || error == ESRCH || error == EMFILE;
}

static int try_in_child(void *argument) {
  volatile Trial *trial = argument;
  for (trial->next = 0; trial->next < COUNT; trial->next++) {
    const SystemCall *call = &SYSTEM_CALLS[trial->next];
    if (!(call->user & trial->users) || trial->outcomes[trial->next] == FATAL)
      continue;
    const long *given = call->arguments;
    long result = raw_syscall6(call->number, given[0], given[1], given[2], given[3], 0, 0);
    if (result < 0 && !is_about_arguments(-result))
      trial->outcomes[trial->next] = -result < FATAL ? (uint8_t)-result : EPERM;
  }
  return (int)SYSTEM_CALL(exit_group, 0);
}

static const SystemCall *row_of(long number) {
  const SystemCall *call = SYSTEM_CALLS;
  while (call->number != number)
    call++;
  return call;
}

bool system_call_is_fatal(long number) {
  return outcomes[row_of(number) - SYSTEM_CALLS] == FATAL;
}

bool system_call_is_denied(long number) {
  return outcomes[row_of(number) - SYSTEM_CALLS] != 0;
}

static void reap(int child) {
  siginfo_t status;
  if (!system_call_is_denied(SYS_wait4))
    SYSTEM_CALL(wait4, child, NULL, __WCLONE);
  else if (!system_call_is_denied(SYS_waitid))
    SYSTEM_CALL(waitid, P_PID, child, &status, WEXITED | __WCLONE);
}

// Starts a child afresh after each one that is killed. CLONE_VFORK waits for it with no further call. The children
// share no memory with the caller, as before Linux 5.16 a core dump kills all who do. Returns false when one cannot be
// made.
static bool run_children(Trial *trial) {
  _Alignas(64) char stack[4096];
  int children[COUNT + 1];
  size_t count = 0;
  while (trial->next < COUNT && count <= COUNT &&
         (children[count] = clone(try_in_child, stack + sizeof stack, CLONE_VFORK, trial)) > 0) {
    count++;
    if (trial->next < COUNT)
      trial->outcomes[trial->next] = FATAL;
  }
  memcpy(outcomes, trial->outcomes, sizeof outcomes);
  while (count)
    reap(children[--count]);
  return trial->next == COUNT;
}

const SystemCall *system_calls_try(unsigned users) {
  Trial *trial = mmap(NULL, sizeof *trial, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (trial == MAP_FAILED)
    return row_of(SYS_mmap);
  trial->users = users | CALL_LIBRARY | CALL_FALLBACK;
  bool is_tried = run_children(trial);
  if (!system_call_is_denied(SYS_munmap))
    munmap(trial, sizeof *trial);
  if (!is_tried)
    return row_of(SYS_clone);
  for (size_t i = 0; i < COUNT; i++) {
    const SystemCall *call = &SYSTEM_CALLS[i];
    bool is_tolerated = outcomes[i] != FATAL && (call->tolerated == ANY_ERROR || call->tolerated == outcomes[i]);
    if (call->user & users && outcomes[i] && !is_tolerated)
      return call;
  }
  return NULL;
}

const char *system_call_denial(const SystemCall *call) {
  return call->number == SYS_clone ? "a seccomp filter or a limit on processes forbids " : "a seccomp filter forbids ";
}
