#include "record/watch/preempt.h"

#include <sched.h>

#include "common/system.h"
#include "record/watch/rights.h"

// Long enough for the thread to get going again, and varied so as not to keep step with it.
enum { SHORTEST_NAP_NS = 50 * NS_PER_US, LONGEST_NAP_NS = 150 * NS_PER_US };

static cpu_set_t own_cores;
static bool is_pinned;

static bool move_to(int core) {
  if (!rights()->may_set_slice || core < 0 || core >= CPU_SETSIZE ||
      sched_getaffinity(0, sizeof own_cores, &own_cores) < 0)
    return false;
  cpu_set_t only;
  CPU_ZERO(&only);
  CPU_SET(core, &only);
  return is_pinned = sched_setaffinity(0, sizeof only, &only) == 0;
}

bool preempt_begin(const ProcThread *thread) {
  int core = procfs_core(thread);
  if (!move_to(core))
    return false;
  struct timespec nap = timespec_of((uint64_t)g_random_int_range(SHORTEST_NAP_NS, LONGEST_NAP_NS));
  nanosleep(&nap, NULL);
  return procfs_core(thread) == core;
}

void preempt_end(void) {
  if (is_pinned)
    sched_setaffinity(0, sizeof own_cores, &own_cores);
  is_pinned = false;
}
