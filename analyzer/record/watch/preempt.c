#include "record/watch/preempt.h"

#include <sched.h>

#include "common/system.h"
#include "record/watch/rights.h"

// Long enough for the thread to get going again, and varied so as not to keep step with it.
enum { SHORTEST_NAP_NS = 50 * NS_PER_US, LONGEST_NAP_NS = 150 * NS_PER_US };

bool preempt(const ProcThread *thread) {
  int core = procfs_core(thread);
  if (core >= 0 && core == sched_getcpu()) // the timer that woke the caller has done it
    return true;
  cpu_set_t own_cores;
  if (!rights()->may_schedule || core < 0 || core >= CPU_SETSIZE ||
      sched_getaffinity(0, sizeof own_cores, &own_cores) < 0)
    return false;
  cpu_set_t only;
  CPU_ZERO(&only);
  CPU_SET(core, &only);
  if (sched_setaffinity(0, sizeof only, &only) < 0)
    return false;
  struct timespec nap = timespec_of((uint64_t)g_random_int_range(SHORTEST_NAP_NS, LONGEST_NAP_NS));
  nanosleep(&nap, NULL);
  sched_setaffinity(0, sizeof own_cores, &own_cores); // which moves nothing
  return procfs_core(thread) == core;
}
