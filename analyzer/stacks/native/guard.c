#include "stacks/native/guard.h"

#include <glib.h>
#include <setjmp.h>
#include <signal.h>

static const int faults[] = {SIGBUS, SIGSEGV, SIGFPE};
static struct sigaction earlier_actions[NSIG];
static _Thread_local sigjmp_buf *way_out;

static void on_fault(int signal, siginfo_t *info, G_GNUC_UNUSED void *context) {
  bool was_sent = info->si_code <= 0;
  if (way_out && !was_sent)
    guard_leave();
  // The instruction runs again, and faults again.
  sigaction(signal, &earlier_actions[signal], NULL);
  if (was_sent)
    raise(signal);
}

static void *install_handlers(G_GNUC_UNUSED void *unused) {
  // SA_NODEFER leaves no mask to restore, which would take a system call for each guard.
  struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_NODEFER | SA_ONSTACK};
  for (size_t i = 0; i < G_N_ELEMENTS(faults); i++)
    sigaction(faults[i], &action, &earlier_actions[faults[i]]);
  return NULL;
}

static void prepare_thread(void) {
  static GOnce installed = G_ONCE_INIT;
  static _Thread_local bool is_prepared;
  if (is_prepared)
    return;
  is_prepared = true;
  g_once(&installed, install_handlers, NULL);
  sigset_t set;
  sigemptyset(&set);
  for (size_t i = 0; i < G_N_ELEMENTS(faults); i++)
    sigaddset(&set, faults[i]);
  pthread_sigmask(SIG_UNBLOCK, &set, NULL);
}

bool guard_run(void (*work)(void *context), void *context) {
  prepare_thread();
  sigjmp_buf here;
  sigjmp_buf *outer = way_out;
  if (sigsetjmp(here, 0)) {
    way_out = outer;
    return false;
  }
  way_out = &here;
  work(context);
  way_out = outer;
  return true;
}

void guard_leave(void) {
  siglongjmp(*way_out, 1);
}
