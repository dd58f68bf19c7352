// Times the stretches between a thread's waits, for each key that it waits on.
#pragma once

#include "preload/fds.h"
#include "preload/probe.h"
#include "preload/thread.h"

typedef struct {
  uint64_t object;
  Rank rank;
  bool sleeps; // its timeout is not 0
  const CallName *name;
  const FrameRecord *frame;
} Wait;

// From a timeval or a timespec, or NULL.
#define WAIT_SLEEPS(timeout, fraction)                                                                                 \
  (!probe_argument(timeout, sizeof *(timeout)) || (timeout)->tv_sec || (timeout)->fraction)

// The slow paths of the inline functions below.
Key *loop_switch_key(SharedThread *slot, uint64_t object, Rank rank);
void loop_end_unusual_stretch(SharedThread *slot, Key *key, uint64_t now_ns, bool is_last);
void loop_ask_for_wait(SharedThread *slot, Key *key, const FrameRecord *frame);
void loop_note_settling(SharedThread *slot, uint64_t now_ns, bool has_timed_out);
void loop_read_cpu_time(SharedThread *slot, uint64_t now_ns);
void loop_wake_recorder(SharedThread *slot);

INLINE Key *loop_current_key(SharedThread *slot) {
  return &slot->keys[atomic_load_explicit(&slot->current, memory_order_relaxed) % KEY_COUNT];
}

INLINE void loop_count_iteration(SharedThread *slot, uint64_t duration_ns) {
  unsigned bucket = bucket_of(duration_ns);
  PUBLISH_ADD(slot->iterations[bucket], 1);
  PUBLISH_ADD(slot->busy_ns, duration_ns);
  thread_notes(slot)->cpu_ns += duration_ns;
  if (UNLIKELY(duration_ns > slot->max_ns))
    PUBLISH(slot->max_ns, duration_ns);
}

INLINE void loop_end_stretch(SharedThread *slot, Key *key, uint64_t now_ns) {
  uint64_t duration_ns = now_ns - key->start_ns;
  if (LIKELY(duration_ns < settings.session.threshold_ns && !(key->kind | key->rivals)))
    loop_count_iteration(slot, duration_ns);
  else
    loop_end_unusual_stretch(slot, key, now_ns, false);
  PUBLISH(key->start_ns, 0);
}

INLINE void loop_start_stretch(SharedThread *slot, Key *key, uint64_t now_ns) {
  ThreadNotes *notes = thread_notes(slot);
  if (UNLIKELY(now_ns >= notes->next_cpu_reading_ns))
    loop_read_cpu_time(slot, now_ns);
  key->start_cpu_ns = notes->cpu_ns;
  key->start_paused_ns = slot->paused_ns;
  PUBLISH(key->start_ns, now_ns);
  atomic_signal_fence(memory_order_seq_cst);
  if (UNLIKELY(slot->wants_look))
    loop_wake_recorder(slot);
}

// Returns the key to give to loop_wait_ends, or NULL when the thread is not watched.
INLINE Key *loop_wait_begins(Wait wait) {
  SharedThread *slot = thread_slot();
  if (UNLIKELY(!slot))
    slot = thread_join();
  if (UNLIKELY(!slot))
    return NULL;
  uint64_t now_ns = thread_now(slot);
  Key *key = loop_current_key(slot);
  if (UNLIKELY(key->object != wait.object))
    key = loop_switch_key(slot, wait.object, wait.rank);
  loop_end_stretch(slot, key, now_ns);
  key->waits++;
  key->has_slept |= wait.sleeps;
  PUBLISH_ADD(slot->waits, 1);
  if (UNLIKELY(thread_notes(slot)->asks_for_wait))
    loop_ask_for_wait(slot, key, wait.frame);
  slot->mark.kind = MARK_WAIT;
  slot->mark.name = *wait.name;
  slot->mark.start_ns = now_ns;
  thread_mark(slot, wait.frame);
  return key;
}

// `ready` is the wait's result.
INLINE void loop_wait_ends(Key *key, long ready, bool sleeps) {
  SharedThread *slot = thread_slot();
  if (UNLIKELY(!slot || !key))
    return;
  uint64_t now_ns = thread_now(slot);
  if (UNLIKELY(!slot->settled_ns))
    loop_note_settling(slot, now_ns, sleeps && !ready);
  thread_unmark(slot);
  PUBLISH(slot->ready, ready > 0 ? (uint32_t)ready : 0);
  if (LIKELY(key->object)) // a signal handler may have closed it
    loop_start_stretch(slot, key, now_ns);
}

// The thread made an epoll fd, so its loop may be starting.
void loop_note_epoll(int fd);
// Starts a stretch that needs no object, unless the thread is in one.
void loop_expect(SharedThread *slot, StretchKind kind);
// Call before the fd's state is renewed.
void loop_note_close(int fd);
// The thread or the process is exiting.
void loop_leave(void);
// Whether the process has made an epoll fd.
bool loop_is_expected(void);
