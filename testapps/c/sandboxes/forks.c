// `forks HOW`: a loop forks, and then idles while its child blocks on the same loop. Prints the pid of the child.
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static int epoll_fd;

static void turn(void) {
  struct epoll_event event;
  epoll_wait(epoll_fd, &event, 1, 5);
}

static int block(void *unused) {
  turn();
  turn();
  usleep(100 * 1000);
  turn();
  _exit(unused != NULL);
}

static pid_t fork_by(const char *how) {
  static _Alignas(64) char stack[256 * 1024];
  if (!strcmp(how, "clone"))
    return clone(block, stack + sizeof stack, SIGCHLD, NULL);
  if (!strcmp(how, "syscall"))
    return (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
  return !strcmp(how, "_Fork") ? _Fork() : fork();
}

int main(int argc, char **argv) {
  epoll_fd = epoll_create1(0);
  turn();
  turn();
  pid_t child = fork_by(argv[argc - 1]);
  if (child == 0)
    block(NULL);
  int status = 1;
  while (waitpid(child, &status, WNOHANG) == 0)
    turn();
  printf("%d\n", child);
  return status != 0;
}
