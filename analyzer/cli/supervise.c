// The command shares our process group, so it keeps the terminal, and a signal sent to the group (Ctrl-C, `kill %1`)
// reaches it without us. Only a signal sent to us alone is passed on. The kernel does not say which kind a signal was,
// so a witness, a third member of the group, is asked whether it got one too.
#include "cli/supervise.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static const int PASSED_ON[] = {SIGHUP,  SIGINT,   SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2,
                                SIGALRM, SIGWINCH, SIGTSTP, SIGCONT, SIGABRT};
enum { SHELL_SIGNAL_BASE = 128, WITNESS_PATIENCE_MS = 3000 };

static volatile sig_atomic_t early_signal;

static void note_early_signal(int number) {
  early_signal = number;
}

// A blocked signal would stay blocked in the command, and a caught one is as it was.
static void catch_early_signals(void) {
  for (size_t i = 0; i < G_N_ELEMENTS(PASSED_ON); i++)
    if (signal(PASSED_ON[i], note_early_signal) == SIG_IGN)
      signal(PASSED_ON[i], SIG_IGN);
  signal(SIGCHLD, SIG_DFL);
}

static sigset_t only(int number) {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, number);
  return set;
}

static sigset_t block_signals(void) {
  sigset_t set = only(SIGCHLD);
  for (size_t i = 0; i < G_N_ELEMENTS(PASSED_ON); i++)
    sigaddset(&set, PASSED_ON[i]);
  sigprocmask(SIG_BLOCK, &set, NULL);
  return set;
}

// Under our name, it would share a `pkill loopspy` with us, and the signal would pass for the group's.
static void rename_witness(char **program) {
  static const char NAME[] = "signal-witness";
  char *last = program[g_strv_length(program) - 1];
  size_t size = (size_t)(last + strlen(last) - program_invocation_name);
  memset(program_invocation_name, 0, size);
  g_strlcpy(program_invocation_name, NAME, size);
  prctl(PR_SET_NAME, NAME);
}

static void serve_as_witness(int socket_fd) {
  dup2(socket_fd, STDIN_FILENO);
  closefrom(STDOUT_FILENO);
  for (int number; read(STDIN_FILENO, &number, sizeof number) == sizeof number;) {
    sigset_t set = only(number);
    bool got_it = sigtimedwait(&set, NULL, &(struct timespec){0}) == number;
    send(STDIN_FILENO, &got_it, sizeof got_it, MSG_NOSIGNAL);
  }
  _exit(0);
}

typedef struct {
  pid_t pid;
  int fd;
} Witness;

static Witness witness_start(char **program) {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
    return (Witness){-1, -1};
  pid_t pid = fork();
  if (pid == 0) {
    close(ends[0]);
    rename_witness(program);
    serve_as_witness(ends[1]);
  }
  close(ends[1]);
  return (Witness){pid, ends[0]};
}

// One that does not answer has been stopped, and is asked no more.
static bool witness_got(const Witness *witness, int number) {
  bool got_it = false;
  if (witness->pid <= 0 || send(witness->fd, &number, sizeof number, MSG_NOSIGNAL) < 0)
    return false;
  if (poll(&(struct pollfd){.fd = witness->fd, .events = POLLIN}, 1, WITNESS_PATIENCE_MS) == 1)
    recv(witness->fd, &got_it, sizeof got_it, 0);
  else
    shutdown(witness->fd, SHUT_RDWR);
  return got_it;
}

static void witness_stop(const Witness *witness) {
  close(witness->fd);
  if (witness->pid > 0 && waitpid(witness->pid, NULL, WNOHANG) == 0 && kill(witness->pid, SIGKILL) == 0)
    waitpid(witness->pid, NULL, 0);
}

static void suffer(int number) {
  sigset_t set = only(number), before;
  signal(number, SIG_DFL);
  raise(number);
  sigprocmask(SIG_UNBLOCK, &set, &before);
  sigprocmask(SIG_SETMASK, &before, NULL);
}

// Reaps every child, since as a container's first process we inherit the orphans.
static bool has_ended(pid_t command, int *wait_status) {
  for (pid_t pid; (pid = waitpid(-1, wait_status, WNOHANG | WUNTRACED)) > 0;) {
    if (pid == command && !WIFSTOPPED(*wait_status))
      return true;
    // The shell learns of a suspended job from us. Whoever sends SIGSTOP will continue the command alone.
    if (pid == command && WSTOPSIG(*wait_status) != SIGSTOP)
      suffer(WSTOPSIG(*wait_status));
  }
  return false;
}

bool supervise(Launch *launch, char **program, int *wait_status, GError **error) {
  catch_early_signals();
  if (!launch_start(launch, program, error))
    return false;
  sigset_t awaited = block_signals();
  signal(SIGPIPE, SIG_IGN);
  Witness witness = witness_start(program);
  if (early_signal)
    kill(launch->pid, early_signal);
  while (!has_ended(launch->pid, wait_status)) {
    int number = sigwaitinfo(&awaited, NULL);
    if (number > 0 && number != SIGCHLD && !(witness_got(&witness, number) && getpgid(launch->pid) == getpgrp()))
      kill(launch->pid, number);
  }
  witness_stop(&witness);
  return true;
}

int exit_like(int wait_status) {
  if (!WIFSIGNALED(wait_status))
    return WEXITSTATUS(wait_status);
  prctl(PR_SET_DUMPABLE, 0); // our core would replace the command's
  suffer(WTERMSIG(wait_status));
  return SHELL_SIGNAL_BASE + WTERMSIG(wait_status);
}
