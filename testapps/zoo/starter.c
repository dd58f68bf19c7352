// starter WAY ENVIRONMENT PROGRAM ARGUMENT: has a loop, and starts a program in one of the ways that libc has.
// ENVIRONMENT is "kept", "cleared", or "preload" to keep LD_PRELOAD alone. Exits as the program did.
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
#include <wordexp.h>

#include "common/system.h"

typedef int Spawn(int *child, const char *file, const posix_spawn_file_actions_t *actions,
                  const posix_spawnattr_t *attributes, char *const *argv, char *const *environment);
extern Spawn weak_pidfd_spawnp __asm__("pidfd_spawnp") __attribute__((weak));
extern Spawn old_posix_spawn, old_posix_spawnp;
__asm__(".symver old_posix_spawn, posix_spawn@GLIBC_2.2.5\n.symver old_posix_spawnp, posix_spawnp@GLIBC_2.2.5");

enum { FAILED = 99 };
static const char *way;
static char **words;
static char folder[PATH_MAX], name[NAME_MAX], command[2 * PATH_MAX];

static int is(const char *other) {
  return !strcmp(way, other);
}

static int reap(idtype_t kind, int child) {
  siginfo_t end = {0};
  return waitid(kind, (id_t)child, &end, WEXITED) == 0 && end.si_code == CLD_EXITED ? end.si_status : FAILED;
}

static int spawn(Spawn *function, idtype_t kind, const char *file, const posix_spawn_file_actions_t *actions) {
  int child = -1;
  if (function(&child, file, actions, NULL, words, environ))
    return FAILED;
  return kind == P_PIDFD && fcntl(child, F_GETFD) != FD_CLOEXEC ? FAILED : reap(kind, child);
}

// As a careless program does: it trusts a function that it has found.
static int spawn_if_found(Spawn *function) {
  return spawn(function ? function : posix_spawn, function ? P_PIDFD : P_PID, *words, NULL);
}

static int spawn_in_folder(void) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addchdir_np(&actions, folder);
  return spawn(posix_spawn, P_PID, name, &actions);
}

// By a system call that no hook sees.
static void forbid_sockets(void) {
  struct sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
                                BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_socket, 0, 1),
                                BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
                                BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || SYSTEM_CALL(seccomp, SECCOMP_SET_MODE_FILTER, 0, &filter))
    _exit(FAILED);
}

static int become_program(void *unused) {
  (void)unused;
  if (is("filtered"))
    forbid_sockets();
  if (is("fexecve"))
    fexecve(open(*words, O_PATH), words, environ);
  else if (is("execveat"))
    execveat(open(folder, O_PATH), name, words, environ, 0);
  else if (is("SYS_execve"))
    syscall(SYS_execve, *words, words, environ);
  else if (is("SYS_execveat"))
    syscall(SYS_execveat, open(*words, O_PATH), "", words, environ, AT_EMPTY_PATH);
  else
    execv(*words, words);
  _exit(FAILED);
}

static int start(void) {
  static _Alignas(16) char stack[16384];
  if (is("posix_spawn") || is("small_stack"))
    return spawn(posix_spawn, P_PID, *words, NULL);
  if (is("old_posix_spawn") || is("old_posix_spawnp"))
    return spawn(is("old_posix_spawn") ? old_posix_spawn : old_posix_spawnp, P_PID, *words, NULL);
  if (is("pidfd_spawn") || is("pidfd_spawnp"))
    return spawn_if_found(is("pidfd_spawn") ? (Spawn *)dlsym(RTLD_DEFAULT, way) : weak_pidfd_spawnp);
  if (is("addchdir"))
    return spawn_in_folder();
  if (is("system"))
    return system(command) != 0; // NOLINT(cert-env33-c)
  if (is("popen"))
    return pclose(popen(command, "w")) != 0; // NOLINT(cert-env33-c)
  if (is("wordexp"))
    return wordexp(command, &(wordexp_t){0}, WRDE_SHOWERR);
  if (is("clone"))
    return reap(P_PID, clone(become_program, stack + sizeof stack, CLONE_VM | CLONE_VFORK | SIGCHLD, NULL));
  pid_t child = is("_Fork") ? _Fork() : fork();
  return child ? reap(P_PID, child) : become_program(NULL);
}

static void *start_on_thread(void *status) {
  *(int *)status = start();
  return NULL;
}

int main(int argc, char **argv) {
  if (argc != 5)
    return FAILED;
  way = argv[1];
  words = argv + 3;
  const char *base = strrchr(*words, '/');
  (void)snprintf(folder, sizeof folder, "%.*s", (int)(base - *words), *words);
  (void)snprintf(name, sizeof name, ".%s", base);
  (void)snprintf(command, sizeof command, is("wordexp") ? "\"$(%s %s)\"" : "%s %s", words[0], words[1]);
  const char *preload = getenv("LD_PRELOAD");
  if (strcmp(argv[2], "kept") != 0)
    clearenv();
  if (!strcmp(argv[2], "preload") && preload)
    setenv("LD_PRELOAD", preload, 1);
  setenv("STARTED", "1", 1); // fexecve refuses a NULL environment
  int loop = epoll_create1(0), status = FAILED;
  for (int turn = 0; turn < 3; turn++)
    epoll_wait(loop, &(struct epoll_event){0}, 1, 1);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  if (is("small_stack"))
    pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN);
  pthread_t thread;
  pthread_create(&thread, &attributes, start_on_thread, &status);
  pthread_join(thread, NULL);
  return status;
}
