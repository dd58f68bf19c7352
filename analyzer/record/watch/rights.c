#include "record/watch/rights.h"

#include <glib.h>
#include <signal.h>
#include <stdio.h>

#include "common/settings.h"
#include "common/system.h"
#include "common/system_calls.h"
#include "stacks/native/rights.h"

static Rights probed;

static bool is_turned_off(void) {
  const char *value = g_getenv(SETTING_PTRACE);
  bool is_off = value && !g_ascii_strcasecmp(value, "off");
  if (value && *value && !is_off && g_ascii_strcasecmp(value, "on"))
    g_printerr("loopspy: %s=%s is neither on nor off; using on\n", SETTING_PTRACE, value);
  return is_off;
}

static bool survives(long number) {
  return !system_call_is_fatal(number);
}

void rights_probe(void) {
  (void)signal(SIGCHLD, SIG_DFL); // the host may have ignored it, and neither children nor stops could be waited for
  if (seccomp_filter_count())
    system_calls_try(CALL_EXTRA);
  if (!survives(SYS_setgroups) || !survives(SYS_setresuid) || !survives(SYS_setresgid) || !survives(SYS_setfsuid) ||
      !survives(SYS_setfsgid))
    rights_keep_own_ids();
  probed.may_read = survives(SYS_process_vm_readv);
  probed.may_schedule = survives(SYS_sched_setattr) && survives(SYS_sched_setaffinity);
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
