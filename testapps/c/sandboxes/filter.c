// `filter ACTION only|except CALLS [NAME=VALUE...] COMMAND...`: runs the command under a seccomp filter, as systemd
// does. ACTION is kill, kill_thread, trap or an errno's number. It is taken for only these calls, or for all except
// them. CALLS is a list with commas, and `socket:0=1` is a socket call whose first argument is 1.
#include <seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static uint32_t action_named(const char *name) {
  if (!strcmp(name, "kill"))
    return SCMP_ACT_KILL_PROCESS;
  if (!strcmp(name, "kill_thread"))
    return SCMP_ACT_KILL_THREAD;
  return !strcmp(name, "trap") ? SCMP_ACT_TRAP : SCMP_ACT_ERRNO(strtoul(name, NULL, 10));
}

static int add_rule(scmp_filter_ctx filter, uint32_t action, char *rule) {
  int number = seccomp_syscall_resolve_name(strsep(&rule, ":"));
  if (number < 0)
    return 0; // systemd's lists have the calls of other processors too
  if (!rule)
    return seccomp_rule_add(filter, action, number, 0);
  return seccomp_rule_add(filter, action, number, 1,
                          SCMP_CMP((unsigned)(*rule - '0'), SCMP_CMP_EQ, strtoull(rule + 2, NULL, 0)));
}

int main(int argc, char **argv) {
  if (argc < 5)
    return 125;
  uint32_t action = action_named(argv[1]);
  int denies_listed = !strcmp(argv[2], "only");
  scmp_filter_ctx filter = seccomp_init(denies_listed ? SCMP_ACT_ALLOW : action);
  for (char *rule; (rule = strsep(&argv[3], ","));)
    if (add_rule(filter, denies_listed ? action : SCMP_ACT_ALLOW, rule) < 0)
      return 125;
  char **command = argv + 4;
  for (; command[1] && strchr(*command, '='); command++)
    putenv(*command);
  // The command can then see whether it was ever sent one.
  sigset_t child;
  sigemptyset(&child);
  sigaddset(&child, SIGCHLD);
  if (getenv("BLOCK_SIGCHLD"))
    sigprocmask(SIG_BLOCK, &child, NULL);
  if (seccomp_load(filter) < 0)
    return 125;
  execvp(*command, command);
  return 127;
}
