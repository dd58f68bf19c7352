#include "common/start.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/environment.h"
#include "common/system.h"
#include "common/text.h"

enum { STACK_SIZE = 16384, NUMBER_SIZE = 24, GRND_ANY = 4 /* GRND_INSECURE: never waits at boot */ };

// Shared by the caller, the middle process and the recorder until its exec.
typedef struct {
  char *const *argv;
  char *const *environment;
  int listener;
  bool middle_stays;
  long result; // the recorder's pid, or -errno
  _Atomic uint32_t has_result;
  _Alignas(64) char middle_stack[STACK_SIZE];
  _Alignas(64) char recorder_stack[STACK_SIZE];
} Start;

static int become_recorder(void *argument) {
  Start *start = argument;
  SYSTEM_CALL(setsid);
  SYSTEM_CALL(fcntl, start->listener, F_SETFD, 0);
  start->result = SYSTEM_CALL(execve, start->argv[0], start->argv, start->environment);
  return 1;
}

static int be_middle(void *argument) {
  Start *start = argument;
  int pid = clone(become_recorder, start->recorder_stack + STACK_SIZE, CLONE_VM | CLONE_VFORK | SIGCHLD, start);
  if (!start->result)
    start->result = pid < 0 ? -errno : pid;
  bool stays = start->middle_stays;
  if (stays) {
    SYSTEM_CALL(setsid);
    SYSTEM_CALL(close_range, 0, ~0U);
  }
  start->has_result = true;
  word_wake(&start->has_result);
  if (stays)
    SYSTEM_CALL(wait4, pid);
  return 0;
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

static long spawn_unseen(char *const *argv, const Session *session, int listener) {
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
  munmap(start, sizeof *start);
  return result;
}

int start_recorder(Session *session, const char *command, uint64_t threshold_ns, pid_t first_pid, const char *name) {
  uint64_t random[2] = {0};
  long result = SYSTEM_CALL(getrandom, random, sizeof random, GRND_ANY);
  if (result < 0)
    return (int)result;
  *session = (Session){.secret = random[0], .start_ns = monotonic_ns(), .threshold_ns = threshold_ns};
  session->address = (uint64_t)session_birthmark(session->start_ns) << 32 | (uint32_t)random[1];
  int listener = session_listen(session);
  if (listener < 0)
    return listener;
  char fd_text[NUMBER_SIZE] = "";
  char pid_text[NUMBER_SIZE] = "";
  text_append_number(fd_text, sizeof fd_text, (uint64_t)listener);
  text_append_number(pid_text, sizeof pid_text, (uint64_t)first_pid);
  result =
      spawn_unseen((char *[]){(char *)command, "record", fd_text, pid_text, (char *)name, NULL}, session, listener);
  SYSTEM_CALL(close, listener);
  if (result < 0)
    return (int)result;
  session->recorder_pid = (uint64_t)result;
  return 0;
}
