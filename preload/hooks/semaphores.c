// An idle worker of a Python executor waits on a semaphore, so its waking is the first sign of a job.
#include <time.h>

#include "preload/process.h"

#define WAKES(name, parameters, ...)                                                                                   \
  HOOK(int, name, parameters) {                                                                                        \
    int result = REAL(name)(__VA_ARGS__);                                                                              \
    process_note_event(LOOK_ON_SEMAPHORE);                                                                             \
    return result;                                                                                                     \
  }

typedef const struct timespec *Deadline;

// clang-format off
WAKES(sem_wait, (void *semaphore), semaphore)
WAKES(sem_timedwait, (void *semaphore, Deadline deadline), semaphore, deadline)
WAKES(sem_clockwait, (void *semaphore, clockid_t clock, Deadline deadline), semaphore, clock, deadline)
// clang-format on
