// `names_tracer WHEN STEP...`: a loop that names its parent as its tracer, as a crash handler's client does. WHEN is
// early (before its loop), late, exec (before it runs itself anew), cleared (late, and takes it back) or never.
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "../planted.h"

int main(int argc, char **argv) {
  const char *when = argc > 1 ? argv[1] : "never";
  if (!strcmp(when, "early") || !strcmp(when, "exec"))
    prctl(PR_SET_PTRACER, getppid());
  if (!strcmp(when, "exec")) {
    argv[1] = "never";
    return execv(argv[0], argv);
  }
  planted_prepare(argc - 1, argv + 1);
  struct epoll_event event;
  int epoll_fd = epoll_create1(0);
  epoll_wait(epoll_fd, &event, 1, TICK_MS);
  if (!strcmp(when, "late") || !strcmp(when, "cleared"))
    prctl(PR_SET_PTRACER, getppid());
  if (!strcmp(when, "cleared"))
    prctl(PR_SET_PTRACER, 0);
  do
    epoll_wait(epoll_fd, &event, 1, TICK_MS);
  while (planted_tick());
  return 0;
}
