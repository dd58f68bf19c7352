#include "preload/sandbox.h"

#include <linux/audit.h>
#include <linux/seccomp.h>

#include "common/system.h"
#include "preload/process.h"

static bool holds(const struct sock_filter *jump, uint32_t value) {
  switch (BPF_OP(jump->code)) {
  case BPF_JEQ:
    return value == jump->k;
  case BPF_JGT:
    return value > jump->k;
  case BPF_JGE:
    return value >= jump->k;
  default:
    return value & jump->k;
  }
}

// Runs the filter as far as the call's number decides. One that goes on to look at the arguments may kill.
static uint32_t worst_action(const struct sock_fprog *filter, int number) {
  uint32_t value = 0;
  for (uint64_t at = 0; at < filter->len; at++) {
    const struct sock_filter *rule = &filter->filter[at];
    if (rule->code == (BPF_RET | BPF_K))
      return rule->k & SECCOMP_RET_ACTION_FULL;
    if (rule->code == (BPF_LD | BPF_W | BPF_ABS) && rule->k <= offsetof(struct seccomp_data, arch))
      value = rule->k == offsetof(struct seccomp_data, nr) ? (uint32_t)number : SECCOMP_ARCHITECTURE;
    else if (rule->code == (BPF_JMP | BPF_JA))
      at += rule->k;
    else if (BPF_CLASS(rule->code) == BPF_JMP && BPF_SRC(rule->code) == BPF_K)
      at += holds(rule, value) ? rule->jt : rule->jf;
    else
      break;
  }
  return SECCOMP_RET_KILL_PROCESS;
}

static bool may_kill(const struct sock_fprog *filter, int number) {
  uint32_t action = worst_action(filter, number);
  return action == SECCOMP_RET_KILL_PROCESS || action == SECCOMP_RET_KILL_THREAD || action == SECCOMP_RET_TRAP;
}

// Then this is the last chance to tell the recorder.
static bool refuses_messages(const struct sock_fprog *filter) {
  return worst_action(filter, SYS_socket) == SECCOMP_RET_ERRNO ||
         worst_action(filter, SYS_connect) == SECCOMP_RET_ERRNO ||
         worst_action(filter, SYS_sendmsg) == SECCOMP_RET_ERRNO;
}

// What the constructor needs to find out for itself that a filter is deadly.
static bool allows_trial(const struct sock_fprog *filter) {
  static const int CALLS[] = {SYS_openat, SYS_read, SYS_close, SYS_mmap, SYS_clone};
  for (size_t i = 0; filter && i < sizeof CALLS / sizeof *CALLS; i++)
    if (may_kill(filter, CALLS[i]))
      return false;
  return filter != NULL;
}

void sandbox_note_filter(const struct sock_fprog *filter) {
  bool is_deadly = !filter || refuses_messages(filter);
  for (const SystemCall *call = SYSTEM_CALLS; !is_deadly && call < SYSTEM_CALLS + SYSTEM_CALL_COUNT; call++)
    is_deadly = call->user == CALL_LIBRARY && may_kill(filter, call->number);
  if (settings.may_pass_library_on && !allows_trial(filter))
    process_keep_library_from_children();
  if (is_deadly) {
    // A process with no loop may be a launcher. The program that it runs keeps the library, which says what is wrong.
    process_withdraw(!process_state.shared && allows_trial(filter));
  } else if (settings.is_recorded && settings.session.safe_filters != SOME_FILTERS && !process_is_vfork_child()) {
    // Its children then need not try the calls, for which they would need clone.
    settings.session.safe_filters++;
    process_pass_session_on();
  }
}

const SystemCall *sandbox_find_denied_call(unsigned users) {
  uint64_t filters = seccomp_filter_count();
  bool is_known = !filters || (filters == settings.session.safe_filters && filters != SOME_FILTERS);
  settings.session.safe_filters = filters;
  return is_known || settings.is_emulated ? NULL : system_calls_try(users);
}

bool sandbox_has_unseen_filter(void) {
  uint64_t filters = seccomp_filter_count();
  // A process that has lost /proc since, or a kernel that does not count, tells only whether there is any.
  return filters == SOME_FILTERS ? !settings.session.safe_filters : filters > settings.session.safe_filters;
}
