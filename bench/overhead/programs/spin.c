// spin BLOCKS BLOCK_MS: blocks its loop while it watches the clock, then prints each pause, in nanoseconds.
// A jump of the clock is a pause if the thread went to sleep in it: interrupts and preemption are not.
#include "clock.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/resource.h>

enum { DEPTH = 30, JUMP_NS = 2000, REST_MS = 5, MAX_PAUSES = 100000 };

static uint64_t pauses_ns[MAX_PAUSES];
static int pause_count;

static long count_sleeps(void) {
  struct rusage usage;
  getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_nvcsw;
}

static void spin(uint64_t duration_ns) {
  long sleeps = count_sleeps();
  for (uint64_t last_ns = now_ns(), end_ns = last_ns + duration_ns; last_ns < end_ns;) {
    uint64_t step_ns = now_ns() - last_ns;
    last_ns += step_ns;
    if (step_ns < JUMP_NS)
      continue;
    long before = sleeps;
    sleeps = count_sleeps();
    if (sleeps != before && pause_count < MAX_PAUSES)
      pauses_ns[pause_count++] = step_ns;
    last_ns = now_ns();
  }
}

static __attribute__((noinline)) void descend(int depth, uint64_t duration_ns) {
  if (depth)
    descend(depth - 1, duration_ns);
  else
    spin(duration_ns);
  __asm__ volatile(""); // keeps the frame
}

int main(int argc, char **argv) {
  if (argc != 3)
    errx(2, "usage: spin BLOCKS BLOCK_MS");
  struct epoll_event event;
  int loop = epoll_create1(0);
  epoll_wait(loop, &event, 1, 0);
  for (long blocks = strtol(argv[1], NULL, 10); blocks > 0; blocks--) {
    epoll_wait(loop, &event, 1, REST_MS);
    descend(DEPTH, strtoul(argv[2], NULL, 10) * NS_PER_MS);
  }
  epoll_wait(loop, &event, 1, 0);
  for (int i = 0; i < pause_count; i++)
    printf("%lu\n", pauses_ns[i]);
  return 0;
}
