#include "preload/wipe.h"

#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <sys/mman.h>

#include "common/system.h"
#include "preload/thread.h"

// Those that the kernel will not wipe: the process's state, and the pool's.
static struct {
  void *pages;
  size_t size;
} regions[2];

static __thread ThreadState state_before_fork;

void wipe_after_fork(void) {
  for (size_t i = 0; i < sizeof regions / sizeof *regions && regions[i].pages; i++)
    memset(regions[i].pages, 0, regions[i].size);
}

// In the child, other libraries' fork handlers run before ours, and may call hooks. So the thread has no slot
// meanwhile.
static void before_fork(void) {
  state_before_fork = thread_state;
  thread_state = (ThreadState){.next_join_ns = UINT64_MAX};
}

static void after_fork_in_parent(void) {
  thread_state = state_before_fork;
}

static void after_fork_in_child(void) {
  wipe_after_fork();
  thread_state = (ThreadState){0};
}

bool wipe_on_fork(void *pages, size_t size) {
  if (SYSTEM_CALL(madvise, pages, size, MADV_WIPEONFORK) == 0)
    return true;
  if (!regions[0].pages && pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child) != 0)
    return false;
  for (size_t i = 0; i < sizeof regions / sizeof *regions; i++) {
    if (!regions[i].pages || regions[i].pages == pages) {
      regions[i].size = size;
      regions[i].pages = pages;
      return true;
    }
  }
  return false;
}

long wipe_after_system_call(long number, long first_argument, long result) {
  if (result != 0)
    return result;
  uint64_t flags = number == SYS_clone3 ? *(const uint64_t *)first_argument : (uint64_t)first_argument;
  if (number == SYS_fork || !(flags & CLONE_VM))
    wipe_after_fork();
  return 0;
}

typedef struct {
  int (*function)(void *argument);
  void *argument;
} ChildStart;

static int start_wiped(void *argument) {
  const ChildStart *start = argument;
  wipe_after_fork();
  return start->function(start->argument);
}

HOOK(int, clone,
     (int (*function)(void *), void *stack, int flags, void *argument, pid_t *parent_tid, void *tls,
      pid_t *child_tid)) {
  if (!regions[0].pages || flags & CLONE_VM || !function)
    return REAL(clone)(function, stack, flags, argument, parent_tid, tls, child_tid);
  return REAL(clone)(start_wiped, stack, flags, &(ChildStart){function, argument}, parent_tid, tls, child_tid);
}
