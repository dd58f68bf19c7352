// A thread's slot in shared memory, and the handshakes with the recorder that go through it.
#pragma once

#include "common/arch.h"
#include "preload/clock.h"
#include "preload/process.h"

enum { NAMED_FD_COUNT = 16, TALLY_INDEX_SIZE = 2 * TALLY_COUNT };

typedef struct {
  uint64_t object;
  char text[TARGET_SIZE];
} NamedFd;

// What the library keeps for itself.
typedef struct {
  Clock clock;
  uint64_t cpu_ns; // the thread's CPU time: read now and then, and reckoned from its iterations between
  uint64_t next_cpu_reading_ns;
  int tid;
  int last_source;
  uint32_t last_serial;
  bool has_made_epoll;
  uint8_t asks_for_wait;     // so many more times, as the recorder still needs the stack of the current key's wait
  bool poll_is_hand_written; // of the last poll that was a loop's wait
  bool poll_has_no_site;     // from when that loop loses its fd until two polls in a row are made from one place
  uint64_t poll_return_address;
  const FrameRecord *poll_frame;
  const void *poll_set;
  uint64_t request_debt_ns[2]; // see thread_request_sample
  uint16_t tally_index[TALLY_INDEX_SIZE];
  NamedFd named_fds[NAMED_FD_COUNT];
} ThreadNotes;
_Static_assert(sizeof(ThreadNotes) <= sizeof((SharedThread *)0)->library_notes, "the notes must fit their room");

typedef struct {
  SharedThread *slot;
  SharedProcess *process; // that the slot belongs to: in a forked child it is the parent's
  uint64_t next_join_ns;
} ThreadState;
extern __thread ThreadState thread_state;

bool thread_prepare(void);
// Has the library clean up after a thread without a slot, too.
void thread_expect_exit(void);

// NULL for a thread that has shown no loop. Ask again after any call that may fork.
INLINE SharedThread *thread_slot(void) {
  SharedThread *slot = thread_state.slot;
  return slot && LIKELY(thread_state.process == atomic_load_explicit(&process_state.shared, memory_order_relaxed))
             ? slot
             : NULL;
}

// Returns the thread's slot, which it makes if need be; NULL when it cannot.
SharedThread *thread_join(void);

INLINE ThreadNotes *thread_notes(SharedThread *slot) {
  return (ThreadNotes *)slot->library_notes;
}

INLINE uint64_t thread_now(SharedThread *slot) {
  return clock_now(&thread_notes(slot)->clock);
}

// Only its own thread writes these fields, so they need no locked instruction.
#define PUBLISH(field, value) atomic_store_explicit(&(field), (value), memory_order_release)
#define PUBLISH_ADD(field, amount) PUBLISH(field, atomic_load_explicit(&(field), memory_order_relaxed) + (amount))

void thread_wait_for_release(SharedThread *slot);
// Waits, for a bounded time, until a recorder that is still starting has taken the thread on.
void thread_wait_for_recorder(SharedThread *slot);

// Says that the thread enters a call, which a stop could cut short, once the rest of slot->mark is filled in. No fence
// orders the store before the load: the recorder makes a system call between its own two, which takes far longer than
// a store can stay buffered.
INLINE void thread_mark(SharedThread *slot, const FrameRecord *frame) {
  PUBLISH_ADD(slot->mark.serial, 1);
  PUBLISH(slot->mark.frame, (uint64_t)frame);
  atomic_signal_fence(memory_order_seq_cst);
  if (UNLIKELY(slot->hold))
    thread_wait_for_release(slot);
}

INLINE void thread_unmark(SharedThread *slot) {
  PUBLISH(slot->mark.frame, 0);
}

// A call inside another, from a signal handler or a library, is part of the outer one. The stack grows down, so a mark
// below this frame was left behind by a call that never returned.
INLINE bool thread_is_inside_a_call(const SharedThread *slot, const FrameRecord *frame) {
  return slot->mark.frame > (uint64_t)frame;
}

// Has the recorder take the stack above a hook's frame, for an event too short to be caught by sampling. The thread
// stands still meanwhile, since a runtime's frames are only good while they are live. Returns false when the recorder
// did not answer within patience_ns, or when such waits have had their share of the thread's time.
bool thread_request_sample(SharedThread *slot, RequestPurpose purpose, uint64_t tag, const FrameRecord *frame,
                           uint64_t patience_ns);

// How much longer the thread may stand still for samples. Negative while it is in debt.
int64_t thread_request_budget_ns(SharedThread *slot, RequestPurpose purpose);

// Whether LOOPSPY_THREADS names the calling thread.
bool thread_is_named_a_loop(void);
