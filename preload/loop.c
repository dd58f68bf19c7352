#include "preload/loop.h"

#include <sys/prctl.h>

#include "common/system.h"
#include "preload/hints.h"

// A loop that has idled this long is no longer loading its program.
static const uint64_t SETTLING_WAIT_NS = 250 * NS_PER_MS;
static const uint64_t LONGEST_CPU_GUESS_NS = 5 * NS_PER_MS;
static const uint64_t WAIT_SAMPLE_PATIENCE_NS = 2 * NS_PER_MS;
enum { WAIT_SAMPLE_TRIES = 4 };

static _Atomic bool has_epoll;

bool loop_is_expected(void) {
  return has_epoll;
}

// The reading costs more than a wait, so iterations close together share one.
void loop_read_cpu_time(SharedThread *slot, uint64_t now_ns) {
  ThreadNotes *notes = thread_notes(slot);
  uint64_t period_ns = settings.session.threshold_ns / 4;
  notes->cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
  notes->next_cpu_reading_ns = now_ns + (period_ns < LONGEST_CPU_GUESS_NS ? period_ns : LONGEST_CPU_GUESS_NS);
}

void loop_wake_recorder(SharedThread *slot) {
  if (atomic_exchange(&slot->wants_look, false))
    process_tell(MESSAGE_LOOK, LOOK_AT_LOOPS);
}

void loop_note_settling(SharedThread *slot, uint64_t now_ns, bool has_timed_out) {
  if (has_timed_out || now_ns >= slot->mark.start_ns + SETTLING_WAIT_NS)
    PUBLISH(slot->settled_ns, now_ns);
}

void loop_ask_for_wait(SharedThread *slot, Key *key, const FrameRecord *frame) {
  bool has_stack = key->sampled_serial == key->serial;
  // Until the recorder is up, to wait for it would only slow the program's start.
  if (!has_stack && !slot->is_attended)
    return;
  thread_notes(slot)->asks_for_wait = has_stack ? 0 : thread_notes(slot)->asks_for_wait - 1;
  if (!has_stack)
    thread_request_sample(slot, REQUEST_WAIT, (uint64_t)(key - slot->keys), frame, WAIT_SAMPLE_PATIENCE_NS);
}

static void count_dropped(SharedThread *slot, const EndedStretch *stretch) {
  uint64_t duration_ns = stretch->end_ns - stretch->start_ns;
  if (stretch->kind != STRETCH_ITERATION || stretch->is_outranked)
    return;
  if (duration_ns > slot->dropped_max_ns)
    PUBLISH(slot->dropped_max_ns, duration_ns);
  PUBLISH_ADD(slot->dropped_ns, duration_ns);
  PUBLISH_ADD(slot->dropped_blocks, 1);
}

static void publish_block(SharedThread *slot, Key *key, uint64_t start_ns, uint64_t now_ns, bool is_last) {
  loop_read_cpu_time(slot, now_ns);
  uint64_t cpu_ns = thread_notes(slot)->cpu_ns;
  EndedStretch stretch = {.start_ns = start_ns,
                          .end_ns = now_ns,
                          .park_ns = slot->mark.start_ns,
                          .cpu_ns = cpu_ns > key->start_cpu_ns ? cpu_ns - key->start_cpu_ns : 0,
                          .runqueue_ns = clock_runqueue_ns(),
                          .paused_ns = slot->paused_ns - key->start_paused_ns,
                          .serial = key->serial,
                          .key = (uint8_t)(key - slot->keys),
                          .kind = key->kind,
                          .is_last = is_last,
                          .is_outranked = key_is_outranked(slot->keys, key)};
  uint32_t written = slot->ring_written;
  if (written - slot->ring_read >= RING_SIZE) {
    count_dropped(slot, &stretch);
    return;
  }
  slot->ring[written % RING_SIZE] = stretch;
  PUBLISH(slot->ring_written, written + 1);
  loop_wake_recorder(slot);
}

static void free_key(SharedThread *slot, Key *key) {
  PUBLISH(key->start_ns, 0);
  key->object = 0;
  key->rank = RANK_NONE;
  key->serial = 0;
  for (Key *other = slot->keys; other < slot->keys + KEY_COUNT; other++)
    other->rivals &= (uint8_t) ~(1U << (key - slot->keys));
}

// Frees the keys that another thread has closed.
static void free_closed_keys(SharedThread *slot, const Key *except) {
  for (Key *key = slot->keys; key < slot->keys + KEY_COUNT; key++)
    if (key != except && key->object && key->object != fd_object(object_fd(key->object)))
      free_key(slot, key);
}

void loop_end_unusual_stretch(SharedThread *slot, Key *key, uint64_t now_ns, bool is_last) {
  uint64_t start_ns = key->start_ns;
  // The thread's clock can step back by a few nanoseconds when it is tied anew.
  uint64_t duration_ns = now_ns > start_ns ? now_ns - start_ns : 0;
  if (key->rivals)
    free_closed_keys(slot, key);
  if (start_ns && duration_ns >= settings.session.threshold_ns)
    publish_block(slot, key, start_ns, now_ns, is_last);
  else if (start_ns && key->kind == STRETCH_ITERATION && !is_last && !key_is_outranked(slot->keys, key))
    loop_count_iteration(slot, duration_ns);
  PUBLISH(key->start_ns, 0);
  key->kind = STRETCH_ITERATION;
  key->rivals = 0;
}

// Takes a free entry, or else the one with the fewest waits.
static Key *take_key(SharedThread *slot) {
  Key *least = slot->keys;
  for (Key *key = slot->keys; key < slot->keys + KEY_COUNT && least->serial; key++)
    if (!key->serial || key->waits < least->waits)
      least = key;
  free_key(slot, least);
  *least = (Key){.serial = ++thread_notes(slot)->last_serial};
  return least;
}

static Key *find_key(SharedThread *slot, uint64_t object) {
  for (Key *key = slot->keys; key < slot->keys + KEY_COUNT; key++)
    if (key->serial && key->object == object)
      return key;
  return NULL;
}

// Gives the object the entry that has timed the thread's start, if there is one.
static Key *adopt(SharedThread *slot, uint64_t object, Rank rank) {
  Key *key = find_key(slot, 0);
  if (!key)
    key = take_key(slot);
  FdState state = fd_state(object_fd(object));
  state.is_key = true;
  state.is_shared |= rank == RANK_EPOLL && state.other && state.other != (uint32_t)thread_notes(slot)->tid;
  fd_update(object_fd(object), state);
  key->object = object;
  key->rank = rank;
  key->is_shared = state.is_shared;
  // Sites that were judged without this key's stack to compare with are judged anew.
  PUBLISH(slot->site_count, 0);
  hints_refresh(&slot->hints);
  SYSTEM_CALL(prctl, PR_GET_NAME, slot->name);
  thread_notes(slot)->asks_for_wait = WAIT_SAMPLE_TRIES;
  return key;
}

Key *loop_switch_key(SharedThread *slot, uint64_t object, Rank rank) {
  free_closed_keys(slot, NULL);
  Key *key = find_key(slot, object);
  if (!key)
    key = adopt(slot, object, rank);
  for (Key *other = slot->keys; other < slot->keys + KEY_COUNT; other++)
    if (other != key && other->start_ns)
      other->rivals |= (uint8_t)(1U << (key - slot->keys));
  PUBLISH(slot->current, (uint32_t)(key - slot->keys));
  return key;
}

static Key *find_running_key(SharedThread *slot) {
  Key *latest = NULL;
  for (Key *key = slot->keys; key < slot->keys + KEY_COUNT; key++)
    if (key->start_ns && (!latest || key->start_ns > latest->start_ns))
      latest = key;
  return latest;
}

void loop_expect(SharedThread *slot, StretchKind kind) {
  uint64_t now_ns = thread_now(slot);
  Key *key = find_key(slot, 0);
  if (key && key->kind == STRETCH_AFTER && kind == STRETCH_FIRST)
    loop_end_unusual_stretch(slot, key, now_ns, true);
  Key *running = find_running_key(slot);
  if (!running) {
    running = key ? key : take_key(slot);
    running->kind = kind;
    loop_start_stretch(slot, running, now_ns);
  } else if (running->kind == STRETCH_GUESS && kind == STRETCH_FIRST) {
    running->kind = kind;
  }
  PUBLISH(slot->current, (uint32_t)(running - slot->keys));
}

void loop_note_epoll(int fd) {
  SharedThread *slot = fd >= 0 ? thread_join() : NULL;
  if (!slot) {
    fd_renew(fd, (FdState){.kind = FD_EVENT});
    return;
  }
  has_epoll = true;
  thread_notes(slot)->has_made_epoll = true;
  RuntimeHints now = {0};
  hints_refresh(&now);
  // Node makes a thread's loop before its isolate. One made later serves execSync or the like, inside a callback.
  bool is_nested = now.v8_isolate && find_running_key(slot);
  fd_renew(fd, (FdState){.kind = FD_EVENT, .other = (uint32_t)thread_notes(slot)->tid, .is_nested = is_nested});
  if (!is_nested)
    loop_expect(slot, STRETCH_FIRST);
}

// Only the main thread has a shutdown to time: another may go on to any other work.
static void resume_after_close(SharedThread *slot) {
  if (find_running_key(slot) || thread_notes(slot)->tid == process_state.pid)
    loop_expect(slot, STRETCH_AFTER);
}

static bool is_only_loop(const SharedThread *slot, const Key *key) {
  for (const Key *other = slot->keys; other < slot->keys + KEY_COUNT; other++)
    if (other != key && other->object)
      return false;
  return true;
}

void loop_note_close(int fd) {
  SharedThread *slot = thread_slot();
  Key *key = slot ? find_key(slot, fd_object(fd)) : NULL;
  if (!key)
    return;
  // A hand-written loop outlives any one fd of its set. It may go on at another site, as from accepting one
  // connection to serving it.
  if (key->rank == RANK_POLL && thread_notes(slot)->poll_is_hand_written && is_only_loop(slot, key)) {
    key->object = OBJECT_WITHOUT_FD;
    thread_notes(slot)->poll_has_no_site = true;
    return;
  }
  loop_end_unusual_stretch(slot, key, thread_now(slot), true);
  free_key(slot, key);
  resume_after_close(slot);
}

void loop_leave(void) {
  SharedThread *slot = thread_slot();
  if (!slot)
    return;
  uint64_t now_ns = thread_now(slot);
  // All are ended before any is freed, so that each is judged against its rivals.
  for (Key *key = slot->keys; key < slot->keys + KEY_COUNT; key++)
    if (key->serial && key->kind != STRETCH_AFTER)
      loop_end_unusual_stretch(slot, key, now_ns, true);
  for (Key *key = slot->keys; key < slot->keys + KEY_COUNT; key++)
    if (key->serial && key->kind != STRETCH_AFTER)
      free_key(slot, key);
  thread_unmark(slot);
  if (slot->waits)
    resume_after_close(slot);
}
