// A hand-written loop on the wait that WAIT names, woken through a self-pipe.
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <unistd.h>

#include "../planted.h"

static int epoll_fd;
static int self_pipe[2];

static void wait_once(const char *wait) {
  static volatile size_t one = 1; // not a constant, so that a fortified build calls the checking names
  struct timespec tick = {0, TICK_MS * 1000000L};
  struct epoll_event event;
  struct pollfd polled[1] = {{self_pipe[0], POLLIN, 0}};
  fd_set readable;
  FD_ZERO(&readable);
  FD_SET(self_pipe[0], &readable);
  if (!strcmp(wait, "epoll_wait"))
    epoll_wait(epoll_fd, &event, 1, TICK_MS);
  else if (!strcmp(wait, "epoll_pwait"))
    epoll_pwait(epoll_fd, &event, 1, TICK_MS, NULL);
  else if (!strcmp(wait, "epoll_pwait2"))
    epoll_pwait2(epoll_fd, &event, 1, &tick, NULL);
  else if (!strcmp(wait, "poll"))
    poll(polled, 1, TICK_MS);
  else if (!strcmp(wait, "__poll_chk"))
    poll(polled, one, TICK_MS);
  else if (!strcmp(wait, "ppoll"))
    ppoll(polled, 1, &tick, NULL);
  else if (!strcmp(wait, "__ppoll_chk"))
    ppoll(polled, one, &tick, NULL);
  else if (!strcmp(wait, "select"))
    select(self_pipe[0] + 1, &readable, NULL, NULL, &(struct timeval){0, TICK_MS * 1000L});
  else if (!strcmp(wait, "pselect"))
    pselect(self_pipe[0] + 1, &readable, NULL, NULL, &tick, NULL);
  else
    abort();
}

int main(int argc, char **argv) {
  planted_prepare(argc, argv);
  const char *wait = getenv("WAIT");
  wait = wait ? wait : "epoll_wait";
  if (pipe(self_pipe) < 0)
    return 1;
  if (strstr(wait, "epoll"))
    epoll_fd = epoll_create1(0);
  do
    wait_once(wait);
  while (planted_tick());
  return 0;
}
