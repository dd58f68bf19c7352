#include "common/start.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/environment.h"
#include "common/system.h"
#include "common/text.h"

enum { STACK_SIZE = 16384, NUMBER_SIZE = 24, USUAL_FD_LIMIT = 1024 };

// Shared by the caller, the middle process and the recorder until its exec.
typedef struct {
  char *const *argv;
  char *const *environment;
  int listener;
  bool middle_stays;
  long result;        // the recorder's pid, or -errno
  const char *action; // that failed, if it was in the recorder's process
  _Atomic uint32_t has_result;
  _Alignas(64) char middle_stack[STACK_SIZE];
  _Alignas(64) char recorder_stack[STACK_SIZE];
} Start;

static long make_flag(SessionFlag flag) {
  long fd = SYSTEM_CALL(memfd_create, "loopspy-flag", MFD_CLOEXEC | MFD_ALLOW_SEALING);
  long result = fd < 0 ? fd : SYSTEM_CALL(ftruncate, fd, 1);
  if (result < 0)
    return result;
  return fd == flag ? SYSTEM_CALL(fcntl, fd, F_SETFD, 0) : SYSTEM_CALL(dup3, fd, flag, 0);
}

static int become_recorder(void *argument) {
  Start *start = argument;
  SYSTEM_CALL(setsid);
  long result = SYSTEM_CALL(dup3, start->listener, SESSION_LISTENER_FD, 0);
  for (int flag = SESSION_LISTENER_FD + 1; result >= 0 && flag <= SESSION_LAST_FD; flag++)
    result = make_flag(flag);
  start->action = result < 0 ? "make a file with memfd_create" : "run the loopspy command";
  start->result = result < 0 ? result : SYSTEM_CALL(execve, start->argv[0], start->argv, start->environment);
  return (int)SYSTEM_CALL(exit_group, 1);
}

static void close_all(void) {
  if (SYSTEM_CALL(close_range, 0, ~0U) < 0)
    for (int fd = 0; fd < USUAL_FD_LIMIT; fd++)
      SYSTEM_CALL(close, fd);
}

static int be_middle(void *argument) {
  Start *start = argument;
  int pid = clone(become_recorder, start->recorder_stack + STACK_SIZE, CLONE_VM | CLONE_VFORK | SIGCHLD, start);
  if (!start->result)
    start->result = pid < 0 ? -errno : pid;
  bool stays = start->middle_stays;
  if (stays) {
    SYSTEM_CALL(setsid);
    close_all();
  }
  start->has_result = true;
  word_wake(&start->has_result);
  if (stays)
    SYSTEM_CALL(wait4, pid);
  return (int)SYSTEM_CALL(exit_group, 0);
}

// Such a process would inherit an orphaned recorder, and one that waits for all its children would then hang.
static bool adopts_orphans(void) {
  int is_subreaper = 0;
  SYSTEM_CALL(prctl, PR_GET_CHILD_SUBREAPER, &is_subreaper);
  return is_subreaper || SYSTEM_CALL(getpid) == 1;
}

// The middle process has no exit signal, so only a wait with __WCLONE can see it. The recorder inherits the full
// signal mask, and keeps it.
static long run_middle(Start *start) {
  uint64_t all_signals = ~0ULL;
  uint64_t old_mask = 0;
  SYSTEM_CALL(rt_sigprocmask, SIG_SETMASK, &all_signals, &old_mask, sizeof old_mask);
  int middle = clone(be_middle, start->middle_stack + STACK_SIZE, start->middle_stays ? 0 : CLONE_VM, start);
  long result = -errno;
  if (middle > 0) {
    if (!start->middle_stays)
      SYSTEM_CALL(wait4, middle, NULL, __WCLONE);
    result = word_wait(&start->has_result, false, monotonic_ns() + 5 * NS_PER_S) ? start->result : -ETIMEDOUT;
  }
  SYSTEM_CALL(rt_sigprocmask, SIG_SETMASK, &old_mask, NULL, sizeof old_mask);
  return result;
}

static long spawn_unseen(char *const *argv, const Session *session, int listener, const char **action) {
  char session_entry[SESSION_ENTRY_SIZE];
  session_format(session, session_entry);
  char *environment[environment_length(environ) + 2];
  environment_change(environment, environ, (char *[]){PRELOAD_VARIABLE, session_entry, NULL});

  Start *start = mmap(NULL, sizeof *start, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED)
    return -errno;
  start->argv = argv;
  start->environment = environment;
  start->listener = listener;
  start->middle_stays = adopts_orphans();
  long result = run_middle(start);
  *action = start->action ?: *action;
  munmap(start, sizeof *start);
  return result;
}

// Early in a boot getrandom has nothing to give, and some sandboxes refuse it. /dev/urandom never waits.
static long fill_randomly(void *buffer, size_t size) {
  if (SYSTEM_CALL(getrandom, buffer, size, GRND_NONBLOCK) == (long)size)
    return 0;
  long fd = SYSTEM_CALL(openat, AT_FDCWD, "/dev/urandom", O_RDONLY | O_CLOEXEC);
  if (fd < 0)
    return fd;
  long length = SYSTEM_CALL(read, fd, buffer, size);
  SYSTEM_CALL(close, fd);
  return length == (long)size ? 0 : -EIO;
}

StartFailure start_recorder(Session *session, const char *command, const char *name) {
  uint64_t random[2] = {0};
  long result = fill_randomly(random, sizeof random);
  if (result < 0)
    return (StartFailure){"get a secret from getrandom or /dev/urandom", (int)-result};
  session->secret = random[0];
  session->start_ns = monotonic_ns();
  session->address = (uint64_t)session_owner() << 32 | (uint32_t)random[1];
  int listener = session_listen(session);
  if (listener < 0)
    return (StartFailure){"listen on an AF_UNIX socket", -listener};
  char address[NUMBER_SIZE] = "";
  text_append_number(address, sizeof address, session->address);
  const char *action = "start a process for the recorder";
  result = spawn_unseen((char *[]){(char *)command, "record", address, (char *)name, NULL}, session, listener, &action);
  SYSTEM_CALL(close, listener);
  if (result < 0)
    return (StartFailure){action, (int)-result};
  session->recorder_pid = (uint64_t)result;
  return (StartFailure){0};
}
