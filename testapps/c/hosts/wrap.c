// `wrap HOW LIBRARY COMMAND...`: runs the command under the library, in a setting that must be made before the exec.
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static int filter(long number, unsigned action) {
  struct sock_filter rules[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (unsigned)number, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, action),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  struct sock_fprog program = {sizeof rules / sizeof *rules, rules};
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program);
}

// What Docker's default profile refuses a container without capabilities, as far as it could concern a profiler.
static int filter_like_docker(void) {
  static const long REFUSED[] = {SYS_perf_event_open, SYS_bpf,   SYS_pidfd_getfd, SYS_kcmp,        SYS_io_uring_setup,
                                 SYS_unshare,         SYS_setns, SYS_mount,       SYS_userfaultfd, SYS_process_madvise};
  for (size_t i = 0; i < sizeof REFUSED / sizeof *REFUSED; i++)
    if (filter(REFUSED[i], SECCOMP_RET_ERRNO | EPERM))
      return -1;
  return filter(SYS_clone3, SECCOMP_RET_ERRNO | ENOSYS);
}

static int prepare(const char *how) {
  // In a sanitized build of the command, the leak check at exit needs ptrace.
  if (strstr(how, "ptrace"))
    setenv("LSAN_OPTIONS", "detect_leaks=0", 1);
  if (!strcmp(how, "subreaper"))
    return prctl(PR_SET_CHILD_SUBREAPER, 1);
  if (!strcmp(how, "docker"))
    return filter_like_docker();
  if (!strcmp(how, "refuse_ptrace"))
    return filter(SYS_ptrace, SECCOMP_RET_ERRNO | EPERM);
  if (!strcmp(how, "kill_ptrace"))
    return filter(SYS_ptrace, SECCOMP_RET_KILL_PROCESS);
  if (!strcmp(how, "kill_reads"))
    return filter(SYS_process_vm_readv, SECCOMP_RET_KILL_PROCESS);
  return strcmp(how, "plain");
}

int main(int argc, char **argv) {
  if (argc < 4 || prepare(argv[1]) || setenv("LD_PRELOAD", argv[2], 1)) {
    perror("wrap");
    return 125;
  }
  execvp(argv[3], argv + 3);
  perror(argv[3]);
  return 127;
}
