// An epoll loop that runs callbacks, and blocks that say where they are. For C and C++.
#pragma once

#include <stdio.h>
#include <sys/epoll.h>
#include <time.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))
#define ALWAYS_INLINE static inline __attribute__((always_inline))
// After a call, keeps it from becoming a jump.
#define KEEP_FRAME() __asm__ volatile("" ::: "memory")

enum { BLOCK_MS = 120 };

#define TELL_PLACE() printf("truth {\"function\": \"%s\", \"line\": %d}\n", __func__, __LINE__)

// Counts CPU time, so that the block is the program's own on a busy machine too.
#define SPIN()                                                                                                         \
  for (clock_t end = (TELL_PLACE(), clock() + BLOCK_MS * (CLOCKS_PER_SEC / 1000)); clock() < end;)                     \
    for (volatile int turn = 0; turn < 100000; turn = turn + 1)

#define SLEEP() (TELL_PLACE(), usleep(BLOCK_MS * 1000))

// Lets the loop wait a few times.
static inline void idle(void) {
  static int loop = -1;
  if (loop < 0)
    loop = epoll_create1(0);
  struct epoll_event event;
  for (int i = 0; i < 10; i++)
    epoll_wait(loop, &event, 1, 3);
}

static inline void dispatch(void (*callback)(void)) {
  idle();
  callback();
  idle();
}
