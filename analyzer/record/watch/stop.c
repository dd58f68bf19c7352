#include "record/watch/stop.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/system.h"

// A recorder that is itself stopped would keep the thread frozen. It is killed instead, which frees the thread.
static const uint64_t LONGEST_PAUSE_NS = NS_PER_S;
enum { ERESTARTNOHAND = 514 };

static GHashTable *pending; // StopHandler by tid
static int signal_fd;
static timer_t deadman;
static uint64_t last_check_ns; // when no thread was found stopped

int stop_prepare(void) {
  pending = g_hash_table_new_full(NULL, NULL, NULL, g_free);
  sigset_t child;
  sigemptyset(&child);
  sigaddset(&child, SIGCHLD);
  timer_create(CLOCK_MONOTONIC, &(struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL}, &deadman);
  signal_fd = signalfd(-1, &child, SFD_NONBLOCK | SFD_CLOEXEC);
  return signal_fd;
}

bool stop_is_pending(void) {
  return g_hash_table_size(pending) > 0;
}

static void set_deadman(bool is_armed) {
  timer_settime(deadman, 0, &(struct itimerspec){.it_value = timespec_of(is_armed ? LONGEST_PAUSE_NS : 0)}, NULL);
}

void stop_forget(pid_t tid) {
  if (g_hash_table_remove(pending, GINT_TO_POINTER(tid)))
    set_deadman(stop_is_pending());
}

// The kernel restarts most calls after a stop, but fails some with EINTR. This makes it restart those too, unless a
// handler of the program's runs. A close has happened even when it says EINTR.
static void restart_interrupted_call(pid_t tid, const ThreadRegisters *registers) {
  uint64_t arguments[3];
  long number = registers_syscall(registers, arguments);
  if (number < 0 || number == SYS_close || registers_result(registers) != -EINTR)
    return;
  ThreadRegisters changed = *registers;
  registers_set_result(&changed, -ERESTARTNOHAND);
  ptrace(PTRACE_SETREGS, tid, NULL, &changed);
}

typedef struct {
  StopHandler handler;
  uint64_t pause_ns;
} Released;

static void note_release(GArray *released, pid_t tid) {
  const StopHandler *stop = g_hash_table_lookup(pending, GINT_TO_POINTER(tid));
  if (stop)
    g_array_append_vals(released, &(Released){*stop, monotonic_ns() - last_check_ns}, 1);
  stop_forget(tid);
}

static bool serve_stopped(pid_t tid, int status) {
  const StopHandler *stop = g_hash_table_lookup(pending, GINT_TO_POINTER(tid));
  bool is_for_signal = status >> 8 == 0;
  bool is_group_stop = !is_for_signal && (status & 0xff) != SIGTRAP;
  ThreadRegisters registers;
  if (!is_group_stop && ptrace(PTRACE_GETREGS, tid, NULL, &registers) == 0) {
    restart_interrupted_call(tid, &registers);
    if (stop)
      stop->copy(stop->context, &registers);
  }
  return ptrace(PTRACE_DETACH, tid, NULL, is_for_signal ? (long)status : 0L) == 0;
}

void stop_collect(void) {
  struct signalfd_siginfo notice;
  SYSTEM_CALL(read, signal_fd, &notice, sizeof notice);
  g_autoptr(GArray) released = g_array_new(false, false, sizeof(Released));
  // Any id, since a thread that execs takes its leader's. WNOWAIT leaves a signal with the thread if we die now.
  for (siginfo_t event = {0};
       waitid(P_ALL, 0, &event, WEXITED | WSTOPPED | WNOHANG | WNOWAIT | __WALL) == 0 && event.si_pid;
       event.si_pid = 0) {
    pid_t tid = event.si_pid;
    // Until we reap a thread that died in our hands, its parent gets no status.
    if (event.si_code != CLD_TRAPPED || !serve_stopped(tid, event.si_status))
      waitid(P_PID, (id_t)tid, &event, WEXITED | WSTOPPED | WNOHANG | __WALL);
    note_release(released, tid);
  }
  if (stop_is_pending()) {
    last_check_ns = monotonic_ns();
    set_deadman(true);
  }
  for (guint i = 0; i < released->len; i++) {
    const Released *each = &g_array_index(released, Released, i);
    each->handler.resumed(each->handler.context, each->pause_ns);
  }
}

int stop_begin(Target *target, pid_t tid, StopHandler handler) {
  set_deadman(true);
  target_assume_rights(target);
  int error = !handler.is_safe(handler.context) ? EBUSY : ptrace(PTRACE_SEIZE, tid, NULL, NULL) == 0 ? 0 : errno;
  last_check_ns = monotonic_ns();
  if (!error)
    ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
  target_restore_rights(target);
  if (error) {
    set_deadman(stop_is_pending());
    return error;
  }
  g_hash_table_insert(pending, GINT_TO_POINTER(tid), g_memdup2(&handler, sizeof handler));
  struct timespec patience = timespec_of(PROMPT_STOP_NS);
  ppoll(&(struct pollfd){.fd = signal_fd, .events = POLLIN}, 1, &patience, NULL);
  stop_collect();
  return 0;
}
