// `loopspy patient [unprivileged]`: the native program that the doctor records.
#include <grp.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "cli/commands.h"

enum { BLOCK_US = 300 * 1000, WAIT_MS = 20, NOBODY = 65534 };

// As nginx does it.
static bool drop_root(void) {
  return setgroups(0, NULL) == 0 && setgid(NOBODY) == 0 && setuid(NOBODY) == 0 && prctl(PR_SET_DUMPABLE, 1) == 0;
}

int patient_main(Arguments *arguments) {
  if (arguments->operands->pdata[0] && !drop_root())
    return EXIT_TROUBLE;
  struct epoll_event event;
  int epoll_fd = epoll_create1(0);
  epoll_wait(epoll_fd, &event, 1, WAIT_MS);
  for (int64_t end_us = g_get_monotonic_time() + BLOCK_US; g_get_monotonic_time() < end_us;) {
  }
  g_usleep(BLOCK_US);
  epoll_wait(epoll_fd, &event, 1, WAIT_MS);
  return 0;
}
