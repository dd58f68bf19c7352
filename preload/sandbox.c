#include "preload/sandbox.h"

#include <linux/audit.h>
#include <linux/seccomp.h>

#include "common/system.h"
#include "preload/process.h"

static const int NEEDED_CALLS[] = {
    SYS_clock_gettime, SYS_close,       SYS_connect, SYS_faccessat,  SYS_fcntl,          SYS_fstat,   SYS_ftruncate,
    SYS_futex,         SYS_getpeername, SYS_getpid,  SYS_getppid,    SYS_getsockopt,     SYS_gettid,  SYS_madvise,
    SYS_memfd_create,  SYS_mmap,        SYS_munmap,  SYS_nanosleep,  SYS_newfstatat,     SYS_openat,  SYS_ppoll,
    SYS_prctl,         SYS_prlimit64,   SYS_read,    SYS_readlinkat, SYS_rt_sigprocmask, SYS_sendmsg, SYS_sendto,
    SYS_sigaltstack,   SYS_socket,      SYS_write,
};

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
static bool may_kill(const struct sock_fprog *filter, int number) {
  uint32_t value = 0;
  for (uint64_t at = 0; at < filter->len; at++) {
    const struct sock_filter *rule = &filter->filter[at];
    uint32_t action = rule->k & SECCOMP_RET_ACTION_FULL;
    if (rule->code == (BPF_RET | BPF_K))
      return action == SECCOMP_RET_KILL_PROCESS || action == SECCOMP_RET_KILL_THREAD || action == SECCOMP_RET_TRAP;
    if (rule->code == (BPF_LD | BPF_W | BPF_ABS) && rule->k <= offsetof(struct seccomp_data, arch))
      value = rule->k == offsetof(struct seccomp_data, nr) ? (uint32_t)number : SECCOMP_ARCHITECTURE;
    else if (rule->code == (BPF_JMP | BPF_JA))
      at += rule->k;
    else if (BPF_CLASS(rule->code) == BPF_JMP && BPF_SRC(rule->code) == BPF_K)
      at += holds(rule, value) ? rule->jt : rule->jf;
    else
      break;
  }
  return true;
}

void sandbox_note_filter(const struct sock_fprog *filter) {
  bool is_deadly = !filter;
  for (size_t i = 0; !is_deadly && i < sizeof NEEDED_CALLS / sizeof *NEEDED_CALLS; i++)
    is_deadly = may_kill(filter, NEEDED_CALLS[i]);
  if (is_deadly)
    process_withdraw();
}
