#include "preload/mend.h"

#include <signal.h>

#include "preload/thread.h"

// Covers the frames of libc or liburing under the hook's, and the alignment of the signal frame.
enum { SEARCH_SIZE = 512 };

// Where the thread's call is counted, while it is in one.
static __thread SharedProcess *excluded_in;

// The recorder sets STOP_UNDER_WAY and then reads the counts, so one of the two sides sees the other.
void guard_exclude_stops(void) {
  SharedProcess *shared = process_state.shared;
  if (!shared || excluded_in == shared)
    return;
  SharedThread *slot = thread_slot();
  if (slot)
    PUBLISH(slot->excludes_stops, true);
  else
    thread_expect_exit();
  excluded_in = shared;
  shared->excluding_calls_begun++;
  process_wait_out_stop(shared);
}

void guard_admit_stops(void) {
  SharedProcess *shared = excluded_in;
  excluded_in = NULL;
  if (!shared || shared != process_state.shared) // a signal handler may have forked
    return;
  shared->excluding_calls_ended++;
  SharedThread *slot = thread_slot();
  if (slot)
    PUBLISH(slot->excludes_stops, false);
}

// Its frame lies where its caller will look.
__attribute__((noinline)) void guard_wipe_signal_frames(void) {
  typedef uint64_t Chunk __attribute__((vector_size(16)));
  volatile Chunk dead[(RED_ZONE_SIZE + SEARCH_SIZE) / sizeof(Chunk)] __attribute__((unused));
#pragma GCC unroll 64
  for (size_t i = 0; i < sizeof dead / sizeof *dead; i++)
    dead[i] = (Chunk){0};
}

// A handler leaves the end of its frame in the dead stack. The mark is wiped, so that it is not seen again.
INLINE bool take_signal_frame_mark(char *top) {
  bool is_found = false;
  for (char *at = top - SEARCH_SIZE; at < top; at += sizeof(uint32_t)) {
    if (*(volatile uint32_t *)at == SIGNAL_FRAME_MARK) {
      *(volatile uint32_t *)at = 0;
      is_found = true;
    }
  }
  return is_found;
}

// Not inlined, as its frame would overwrite what its caller looks for.
static __attribute__((noinline)) bool has_run_on_alternate_stack(void) {
  stack_t alternate = {.ss_flags = SS_DISABLE};
  SYSTEM_CALL(sigaltstack, NULL, &alternate);
  char *top = (char *)alternate.ss_sp + alternate.ss_size;
  return !(alternate.ss_flags & (SS_DISABLE | SS_ONSTACK)) &&
         take_signal_frame_mark(top - (uintptr_t)top % sizeof(uint32_t));
}

bool mend_handler_has_run(char *sp) {
  return take_signal_frame_mark(sp - RED_ZONE_SIZE) || has_run_on_alternate_stack();
}

bool mend_is_due(Guard *guard, char *sp) {
  uint64_t stop_ns = mend_last_stop_ns();
  // The marks are looked for even when no stop was met, so that none is left for a later call to find.
  if (guard->kind == GUARD_EXCLUDES || !process_state.shared || take_signal_frame_mark(sp - RED_ZONE_SIZE) ||
      has_run_on_alternate_stack() || (stop_ns == guard->stop_ns && stop_ns != STOP_UNDER_WAY))
    return false;
  guard->stop_ns = stop_ns;
  errno = guard->old_errno;
  return true;
}

const struct timespec *mend_time_left(const Guard *guard, const struct timespec *timeout, struct timespec *room) {
  if (!timeout || (uint64_t)timeout->tv_sec > UINT32_MAX)
    return timeout;
  uint64_t deadline_ns = guard->start_ns + (uint64_t)timeout->tv_sec * NS_PER_S + (uint64_t)timeout->tv_nsec;
  uint64_t now_ns = monotonic_ns();
  *room = timespec_of(deadline_ns > now_ns ? deadline_ns - now_ns : 0);
  return room;
}
