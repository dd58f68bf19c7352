#include "preload/park.h"

#include "common/text.h"
#include "preload/hints.h"

// Any thread may be a worker that has not had its turn at the loop yet. To watch one costs memory and a sample.
enum { MOST_GUESSED_THREADS = 256 };

extern void java_vm(void) __asm__("JLI_Launch") __attribute__((weak));

// These runtimes give each loop one thread, and have many others that wait on futexes.
static bool may_share_loops(void) {
  return loop_is_expected() && !hints_has_v8() && !hints_has_python() && !java_vm;
}

static SharedThread *join_as_guess(void) {
  if (!may_share_loops() || process_state.guessed_threads >= MOST_GUESSED_THREADS)
    return NULL;
  process_state.guessed_threads++;
  return thread_join();
}

void park_note_thread_name(const char *name) {
  // A task can reach a new worker before it has ever parked.
  SharedThread *slot = text_starts_with(name, "tokio-") && !thread_slot() ? join_as_guess() : NULL;
  if (slot)
    loop_expect(slot, STRETCH_GUESS);
}

static ParkSite *find_site(SharedThread *slot, const FrameRecord *frame) {
  uint32_t count = slot->site_count;
  for (ParkSite *site = slot->sites; site < slot->sites + count; site++)
    if (site->return_address == frame->return_address && site->frame == (uint64_t)frame)
      return site;
  if (count == PARK_SITE_COUNT)
    return NULL;
  slot->sites[count] = (ParkSite){.return_address = frame->return_address, .frame = (uint64_t)frame};
  PUBLISH(slot->site_count, count + 1);
  return &slot->sites[count];
}

// A thread that has not waited on an epoll fd yet may still turn out to share one.
static bool may_park(Key *key) {
  if (key->rank == RANK_EPOLL)
    key->is_shared = fd_state(object_fd(key->object)).is_shared;
  return key->object ? key->is_shared : key->kind != STRETCH_AFTER;
}

static void mark_park(SharedThread *slot, const CallName *name, const ParkSite *site, const FrameRecord *frame) {
  slot->mark = (Mark){.serial = slot->mark.serial,
                      .kind = MARK_PARK,
                      .waits_for = WAITS_FOR_LOCK,
                      .site = (uint8_t)(site - slot->sites),
                      .name = *name,
                      .fd = -1,
                      .start_ns = thread_now(slot)};
  thread_mark(slot, frame);
}

static void resume(SharedThread *slot, StretchKind kind) {
  Key *key = loop_current_key(slot);
  if (key->object) {
    key->kind = kind;
    loop_start_stretch(slot, key, thread_now(slot));
  } else {
    loop_expect(slot, kind);
  }
}

static Park begin_lock_wait(SharedThread *slot, const CallName *name, const FrameRecord *frame) {
  return (Park){.is_timed = call_begins(slot, name, waiting_for(WAITS_FOR_LOCK), frame)};
}

Park park_begins_watched(const CallName *name, const FrameRecord *frame) {
  if (UNLIKELY(thread_is_named_a_loop()))
    return (Park){.key = loop_wait_begins((Wait){OBJECT_WITHOUT_FD, RANK_POLL, true, name, frame})};
  SharedThread *slot = thread_slot();
  if (!slot)
    slot = join_as_guess();
  if (!slot)
    return (Park){0};
  Key *key = loop_current_key(slot);
  ParkSite *site = may_share_loops() && !thread_is_inside_a_call(slot, frame) ? find_site(slot, frame) : NULL;
  SiteVerdict verdict = site ? site->verdict : SITE_BLOCKS;
  if (verdict == SITE_BLOCKS || !may_park(key))
    return begin_lock_wait(slot, name, frame);
  // An unjudged wait stays part of the stretch for now, so that a block is whole if the wait turns out to be blocking.
  if (verdict == SITE_PARKS)
    loop_end_stretch(slot, key, thread_now(slot));
  else if (!key->start_ns)
    resume(slot, STRETCH_PARK);
  else if (key->kind != STRETCH_FIRST)
    key->kind = STRETCH_PARK;
  mark_park(slot, name, site, frame);
  return (Park){.site = site};
}

static void resume_after_park(SharedThread *slot, const ParkSite *site) {
  Key *key = loop_current_key(slot);
  SiteVerdict verdict = site->verdict;
  if (verdict == SITE_PARKS)
    PUBLISH_ADD(slot->waits, 1);
  StretchKind next = slot->waits ? STRETCH_ITERATION : STRETCH_GUESS;
  uint64_t now_ns = thread_now(slot);
  bool was_brief = now_ns - slot->mark.start_ns < settings.session.threshold_ns / 16;
  if (key->kind == STRETCH_PARK && (verdict != SITE_UNJUDGED || was_brief))
    key->kind = next;
  if (key->start_ns && verdict == SITE_PARKS)
    loop_end_stretch(slot, key, slot->mark.start_ns);
  else if (key->kind == STRETCH_PARK)
    loop_end_stretch(slot, key, now_ns); // its samples will tell
  if (!key->start_ns)
    resume(slot, next);
}

void park_ends_watched(Park park, const FrameRecord *frame) {
  SharedThread *slot = thread_slot();
  if (park.key) {
    loop_wait_ends(park.key, 1, true);
  } else if (park.is_timed) {
    call_ends(frame, false);
  } else if (slot) {
    thread_unmark(slot);
    resume_after_park(slot, park.site);
  }
}
