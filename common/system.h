// System calls for code that runs inside the host. They return -errno, and touch neither errno nor a hook.
#pragma once

#include <linux/futex.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <time.h>

#include "common/arch.h"
#include "common/units.h"

#define SYSTEM_CALL(name, ...) SYSTEM_CALL_PADDED(SYS_##name, ##__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define SYSTEM_CALL_PADDED(number, a, b, c, d, e, f, ...)                                                              \
  raw_syscall6(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

// In the kernel's sets of signals.
#define SIGNAL_BIT(number) (1ULL << ((number)-1))

static inline struct timespec timespec_of(uint64_t ns) {
  return (struct timespec){.tv_sec = (time_t)(ns / NS_PER_S), .tv_nsec = (long)(ns % NS_PER_S)};
}

// Weak, so that every file that includes this shares one.
__attribute__((weak)) int (*system_clock)(clockid_t clock, struct timespec *time) = clock_gettime;

static inline uint64_t clock_ns(clockid_t clock) {
  struct timespec time = {0};
  system_clock(clock, &time);
  return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_nsec;
}

// The clock of every time in shared memory.
static inline uint64_t monotonic_ns(void) {
  return clock_ns(CLOCK_MONOTONIC);
}

// Waits while a word in shared memory holds the value. Returns false when it still does at the deadline.
static inline bool word_wait(_Atomic uint32_t *word, uint32_t value, uint64_t deadline_ns) {
  struct timespec deadline = timespec_of(deadline_ns);
  while (*word == value && monotonic_ns() < deadline_ns)
    SYSTEM_CALL(futex, word, FUTEX_WAIT_BITSET, value, &deadline, NULL, FUTEX_BITSET_MATCH_ANY);
  return *word != value;
}

static inline void word_wake(_Atomic uint32_t *word) {
  SYSTEM_CALL(futex, word, FUTEX_WAKE, 1);
}
