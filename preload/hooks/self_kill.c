// Node answers SIGTERM by raising it again with its default action, as do uvicorn and many others. That is an end which
// runs no destructor, and the library's last chance to wait for the recorder.
#include <signal.h>

#include "common/system.h"
#include "preload/process.h"

typedef struct {
  void (*handler)(int);
  unsigned long flags;
  void (*restorer)(void);
  uint64_t mask;
} KernelSigaction;

// A blocked signal may be meant for sigwait, unless it is blocked because its one-time handler is running.
static bool will_die_of(int number) {
  KernelSigaction action = {0};
  uint64_t blocked = 0;
  if (SYSTEM_CALL(rt_sigaction, number, NULL, &action, sizeof action.mask) < 0 || action.handler != SIG_DFL)
    return false;
  SYSTEM_CALL(rt_sigprocmask, SIG_BLOCK, NULL, &blocked, sizeof blocked);
  return !(blocked & SIGNAL_BIT(number)) || action.flags & SA_RESETHAND;
}

// The kernel spares pid 1 a signal's default action.
static void before_signal(pid_t target, int number) {
  bool asks_to_end = number == SIGTERM || number == SIGINT || number == SIGHUP || number == SIGQUIT;
  if (asks_to_end && settings.is_recorded && target != 1 && (uint64_t)target == settings.session.first_pid &&
      SYSTEM_CALL(getpid) == target && will_die_of(number))
    process_wait_for_recording();
}

HOOK(int, raise, (int number)) {
  before_signal((pid_t)settings.session.first_pid, number);
  return REAL(raise)(number);
}

HOOK(int, kill, (pid_t target, int number)) {
  before_signal(target, number);
  return REAL(kill)(target, number);
}
