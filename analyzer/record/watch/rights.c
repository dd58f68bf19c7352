#include "record/watch/rights.h"

#include <glib.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/settings.h"
#include "common/system.h"

static Rights probed;

// The arguments name no process, so only the filter is tried.
static bool survives(long syscall_number) {
  if (prctl(PR_GET_SECCOMP) == 0)
    return true;
  pid_t child = fork();
  if (child == 0) {
    prctl(PR_SET_DUMPABLE, 0);
    raw_syscall6(syscall_number, -1, 0, 0, 0, 0, 0);
    _exit(0);
  }
  int status = 0;
  return child > 0 && waitpid(child, &status, 0) == child && WIFEXITED(status);
}

static bool is_turned_off(void) {
  const char *value = g_getenv(SETTING_PTRACE);
  bool is_off = value && !g_ascii_strcasecmp(value, "off");
  if (value && *value && !is_off && g_ascii_strcasecmp(value, "on"))
    g_printerr("loopspy: %s=%s is neither on nor off; using on\n", SETTING_PTRACE, value);
  return is_off;
}

void rights_probe(void) {
  (void)signal(SIGCHLD, SIG_DFL); // the host may have ignored it, and neither children nor stops could be waited for
  probed.may_read = survives(SYS_process_vm_readv);
  probed.may_set_slice = survives(SYS_sched_setattr);
  if (is_turned_off()) {
    probed.stop_barred = SETTING_PTRACE " is off";
    probed.stop_remedy = "Unset " SETTING_PTRACE ".";
  } else if (!survives(SYS_ptrace) || !survives(SYS_pidfd_getfd)) {
    probed.stop_barred = "a seccomp filter forbids ptrace";
    probed.stop_remedy = "Allow ptrace and pidfd_getfd; under systemd, add SystemCallFilter=@debug.";
  }
}

const Rights *rights(void) {
  return &probed;
}
