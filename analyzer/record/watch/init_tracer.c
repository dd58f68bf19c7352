#include "record/watch/init_tracer.h"

#include <glib.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/container.h"
#include "record/watch/rights.h"

enum { INIT = 1, RETRY_US = 100 * 1000 };

static pid_t tracer_pid = -1;

// The recorder of an earlier command in the same container may still hold it.
static bool attach(void) {
  for (;; g_usleep(RETRY_US)) {
    bool was_traced = container_init_tracer();
    if (ptrace(PTRACE_SEIZE, INIT, NULL, PTRACE_O_TRACEEXIT) == 0)
      return true;
    if (!was_traced)
      return false;
  }
}

// The kernel spares pid 1 a SIGSTOP from inside its namespace, but not while it is traced. dumb-init sends itself one
// for each SIGTSTP. The sender of one from outside has no pid here.
static long signal_to_pass_on(int number) {
  siginfo_t info = {0};
  return number == SIGSTOP && ptrace(PTRACE_GETSIGINFO, INIT, NULL, &info) == 0 && info.si_pid ? 0 : number;
}

// Such an init takes its signals with sigwait, so it seldom stops before its exit.
static bool wait_for_exit(void) {
  for (int status; waitpid(INIT, &status, __WALL) == INIT && WIFSTOPPED(status);) {
    int event = status >> 16;
    unsigned long exit_status = 0;
    if (event == PTRACE_EVENT_EXIT) // a container that is killed is not kept waiting
      return ptrace(PTRACE_GETEVENTMSG, INIT, NULL, &exit_status) == 0 && WIFEXITED(exit_status);
    if (event == PTRACE_EVENT_STOP && WSTOPSIG(status) != SIGTRAP)
      ptrace(PTRACE_LISTEN, INIT, NULL, NULL);
    else
      ptrace(PTRACE_CONT, INIT, NULL, event ? 0L : signal_to_pass_on(WSTOPSIG(status)));
  }
  return false;
}

// It is a process and no thread, since stop.c collects every stop of the recorder's own. Its end releases init.
void init_tracer_start(const Session *session) {
  pid_t first_pid = (pid_t)session->first_pid;
  if (first_pid == INIT || rights()->stop_barred || !container_may_end_with(first_pid) || !container_has_minimal_init())
    return;
  pid_t recorder_pid = getpid();
  tracer_pid = fork();
  if (tracer_pid != 0)
    return;
  closefrom(0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (chdir("/") == 0 && getppid() == recorder_pid && attach() && wait_for_exit())
    session_ask(session, MESSAGE_FINISH, SESSION_FINISH_PATIENCE_NS);
  _exit(0);
}

bool init_tracer_is_attached(void) {
  return container_init_tracer() == tracer_pid;
}
