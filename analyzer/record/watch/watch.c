#include "record/watch/watch.h"

#include <string.h>

#include "common/duration.h"
#include "common/settings.h"
#include "common/system.h"
#include "record/watch/budget.h"
#include "record/watch/evidence.h"
#include "record/watch/sampler.h"

// To wake the recorder costs a loop about as much as three looks, so only one that turns less than 20 times a second,
// after a burst of a few, is asked to.
static const uint64_t WAKE_PRICE_NS = 50 * NS_PER_MS;
static const uint64_t WAKE_CREDIT_NS = 150 * NS_PER_MS;
static const uint64_t MOST_WAKE_DEBT_NS = 450 * NS_PER_MS;
// A look may come this late, and still catch the shortest block.
static const uint64_t LOOK_MARGIN_NS = 4 * NS_PER_MS;
static const uint64_t RETRY_NS = 100 * NS_PER_US;
static const uint64_t READING_PERIOD_NS = 250 * NS_PER_MS;
static const uint64_t REST_NS = 50 * NS_PER_MS;
static const uint64_t LONGEST_INTERVAL_NS = 250 * NS_PER_MS;
// The first stretch may turn from startup to running at any moment, so for a while it is sampled closely.
static const uint64_t CLOSE_INTERVAL_NS = 8 * NS_PER_MS;
static const uint64_t CLOSE_WATCH_NS = 5 * NS_PER_S;
// A stretch that another key outranks is most likely an abandoned loop's.
static const uint64_t OUTRANKED_WATCH_NS = 2 * NS_PER_S;
enum { SAMPLES_PER_DOUBLING = 16, SAMPLES_PER_THRESHOLD = 8 };

static uint64_t threshold_ns;
static uint64_t chosen_interval_ns; // by SETTING_INTERVAL, which takes the budget's place; else 0

void watch_set_threshold(uint64_t run_threshold_ns) {
  threshold_ns = run_threshold_ns;
  if (!duration_parse(g_getenv(SETTING_INTERVAL) ?: "", &chosen_interval_ns) || chosen_interval_ns < NS_PER_MS)
    chosen_interval_ns = 0;
}

static Schedule read_schedule(Watch *watch, uint64_t now_ns) {
  Schedule reading = procfs_schedule(&watch->thread);
  reading.throttles = image_throttles(watch->image, now_ns);
  if (reading.time_ns) {
    memmove(watch->readings + 1, watch->readings, sizeof watch->readings - sizeof reading);
    watch->readings[0] = reading;
  }
  return reading;
}

static Schedule reading_before(const Watch *watch, uint64_t time_ns) {
  size_t i = 0;
  while (i < READING_COUNT - 1 && watch->readings[i].time_ns > time_ns)
    i++;
  return watch->readings[i];
}

Watch *watch_open(Image *image, SharedThread *slot, pid_t tid) {
  Watch *watch = g_new0(Watch, 1);
  watch->image = image;
  watch->slot = slot;
  watch->thread = (ProcThread){image->target, image->process_fd, tid};
  watch->journal = journal_open(image->account, slot, tid);
  watch->sampler = sampler_new(watch);
  watch->last_change_ns = monotonic_ns();
  Schedule first = read_schedule(watch, watch->last_change_ns);
  for (size_t i = 1; i < READING_COUNT; i++)
    watch->readings[i].throttles = first.throttles;
  slot->is_attended = true;
  word_wake(&slot->is_attended);
  return watch;
}

static void read_stretches(const Watch *watch, Stretch stretches[KEY_COUNT]) {
  SharedThread *slot = watch->slot;
  for (size_t i = 0; i < KEY_COUNT; i++) {
    const Key *key = &slot->keys[i];
    stretches[i] = (Stretch){.start_ns = key->start_ns};
    if (!stretches[i].start_ns)
      continue;
    stretches[i].start_cpu_ns = key->start_cpu_ns;
    stretches[i].paused_ns = slot->paused_ns - key->start_paused_ns;
    stretches[i].serial = key->serial;
    stretches[i].kind = key->kind;
    stretches[i].rivals = key->rivals;
    stretches[i].is_outranked = key_is_outranked(slot->keys, key);
  }
}

// While the naming thread is behind, blocks wait in the ring, unless this is their last chance.
static void drain_ring(Watch *watch, uint64_t now_ns, bool is_last) {
  SharedThread *slot = watch->slot;
  uint32_t waiting = slot->ring_written - watch->ring_read;
  if (!waiting)
    return;
  Schedule earlier = watch->readings[READING_COUNT - 1];
  Schedule after = read_schedule(watch, now_ns);
  for (uint32_t count = MIN(waiting, RING_SIZE); count > 0 && (is_last || !journal_is_behind()); count--) {
    Ending ending = {slot->ring[watch->ring_read++ % RING_SIZE], .after = after};
    const Stretch *followed = &watch->followed[ending.stretch.key % KEY_COUNT].stretch;
    ending.before = reading_before(watch, ending.stretch.start_ns);
    if (followed->start_ns == ending.stretch.start_ns) {
      ending.before = followed->before;
      ending.stops_ns = followed->stops_ns;
    } else if (ending.before.time_ns > ending.stretch.start_ns) {
      ending.before = earlier;
    }
    journal_post_ending(watch->journal, &ending);
  }
  slot->ring_read = watch->ring_read;
}

// The stretches were read before the ring was drained, so one that is gone and had no ending stayed short.
static void follow(Watch *watch, const Stretch stretches[KEY_COUNT], uint64_t now_ns) {
  for (unsigned i = 0; i < KEY_COUNT; i++) {
    Followed *followed = &watch->followed[i];
    if (followed->stretch.start_ns != stretches[i].start_ns) {
      if (followed->is_sampled)
        journal_post_drop(watch->journal, i, followed->stretch.start_ns);
      if (followed->is_sampled && watch->sampler)
        sampler_give_up(watch->sampler);
      *followed = (Followed){.stretch.before = reading_before(watch, stretches[i].start_ns),
                             .due_ns = stretches[i].start_ns + threshold_ns / 2};
      watch->last_change_ns = now_ns;
    }
    Stretch known = followed->stretch;
    followed->stretch = stretches[i];
    followed->stretch.before = known.before;
    followed->stretch.stops_ns = known.stops_ns;
  }
  uint64_t turns = watch->slot->waits - watch->waits;
  if (turns)
    watch->last_change_ns = now_ns;
  watch->waits += turns;
  uint64_t debt_ns = MAX(watch->wake_debt_ns, now_ns) + MIN(turns, UINT16_MAX) * WAKE_PRICE_NS;
  watch->wake_debt_ns = MIN(debt_ns, now_ns + MOST_WAKE_DEBT_NS);
}

// A parked worker, or a thread that is no loop's, may wait on its futex for ever. A few samples say all there is.
static bool is_at_rest(const SharedThread *slot, uint64_t now_ns) {
  const Mark *mark = &slot->mark;
  if (!mark->frame || mark->kind != MARK_PARK || now_ns < mark->start_ns + REST_NS)
    return false;
  SiteVerdict verdict = slot->sites[mark->site % PARK_SITE_COUNT].verdict;
  return verdict == SITE_PARKS || (verdict == SITE_BLOCKS && !slot->waits);
}

static bool is_worth_sampling(const Watch *watch, unsigned key, uint64_t now_ns) {
  const Stretch *stretch = &watch->followed[key].stretch;
  Interest interest = journal_interest(watch->journal, key, stretch->start_ns);
  if (!stretch->start_ns || interest == INTEREST_NONE ||
      (watch->followed[key].is_sampled && is_at_rest(watch->slot, now_ns)))
    return false;
  return interest == INTEREST_SURE || !stretch->is_outranked || now_ns - stretch->start_ns < OUTRANKED_WATCH_NS;
}

static uint64_t interval_ns(const Stretch *stretch, uint64_t now_ns) {
  uint64_t age_ns = now_ns - stretch->start_ns;
  uint64_t longest_ns = stretch->kind == STRETCH_ITERATION ? LONGEST_INTERVAL_NS : 4 * LONGEST_INTERVAL_NS;
  if (stretch->kind == STRETCH_FIRST && age_ns < CLOSE_WATCH_NS)
    longest_ns = CLOSE_INTERVAL_NS;
  uint64_t shortest_ns = MIN(threshold_ns / SAMPLES_PER_THRESHOLD, CLOSE_INTERVAL_NS);
  if (chosen_interval_ns)
    longest_ns = MIN(longest_ns, chosen_interval_ns);
  return CLAMP(age_ns / SAMPLES_PER_DOUBLING, MIN(shortest_ns, longest_ns), longest_ns);
}

static void sample(Watch *watch, uint64_t now_ns) {
  Stretch stretches[KEY_COUNT] = {0};
  for (unsigned i = 0; i < KEY_COUNT; i++) {
    Followed *followed = &watch->followed[i];
    if (!is_worth_sampling(watch, i, now_ns) || followed->stretch.start_ns + threshold_ns / 2 > now_ns)
      continue;
    stretches[i] = followed->stretch;
    followed->is_sampled = true;
    followed->due_ns = now_ns + interval_ns(&followed->stretch, now_ns);
  }
  sampler_take_sighting(watch->sampler, stretches);
}

// Returns when the next sample is due.
static uint64_t sample_if_due(Watch *watch, uint64_t now_ns) {
  uint64_t next_ns = UINT64_MAX;
  for (unsigned i = 0; i < KEY_COUNT; i++) {
    Followed *followed = &watch->followed[i];
    if (!is_worth_sampling(watch, i, now_ns))
      continue;
    if (sampler_has_missed(watch->sampler) && followed->is_sampled)
      followed->due_ns = now_ns;
    else if (followed->due_ns <= now_ns)
      followed->due_ns = chosen_interval_ns ? now_ns : budget_draw(!followed->is_sampled, now_ns);
    if (followed->due_ns <= now_ns)
      sample(watch, now_ns);
    if (sampler_has_missed(watch->sampler) && followed->is_sampled)
      return now_ns + RETRY_NS;
    next_ns = MIN(next_ns, MAX(followed->due_ns, now_ns + threshold_ns / (2 * SAMPLES_PER_THRESHOLD)));
  }
  return next_ns;
}

static bool is_in_a_long_stretch(const Watch *watch) {
  for (unsigned i = 0; i < KEY_COUNT; i++)
    if (watch->followed[i].is_sampled)
      return true;
  return false;
}

static bool will_wake_us(Watch *watch, uint64_t now_ns) {
  SharedThread *slot = watch->slot;
  bool is_quiet = watch->wake_debt_ns <= now_ns + WAKE_CREDIT_NS;
  if (slot->wants_look == is_quiet)
    return is_quiet;
  slot->wants_look = is_quiet;
  if (!is_quiet)
    return false;
  // A stretch may have begun just before. The library has no fence, but its store cannot outlast a system call.
  SYSTEM_CALL(getpid);
  for (unsigned i = 0; i < KEY_COUNT; i++)
    if (slot->keys[i].start_ns != watch->followed[i].stretch.start_ns)
      return false;
  return slot->ring_written == watch->ring_read;
}

uint64_t watch_look(Watch *watch, uint64_t now_ns) {
  SharedThread *slot = watch->slot;
  evidence_serve_request(watch);
  if (sampler_is_busy(watch->sampler))
    return UINT64_MAX; // the stop will wake the recorder
  Stretch stretches[KEY_COUNT];
  read_stretches(watch, stretches);
  drain_ring(watch, now_ns, false);
  if (slot->ring_written != watch->ring_read)
    return now_ns + threshold_ns / 2;
  follow(watch, stretches, now_ns);
  uint64_t next_ns = journal_role(watch->journal) == ROLE_HELPER ? UINT64_MAX : sample_if_due(watch, now_ns);
  if (now_ns >= watch->next_evidence_ns && evidence_take_unasked(watch))
    watch->next_evidence_ns = now_ns + threshold_ns / 2;
  if (watch->last_change_ns > watch->readings[0].time_ns + READING_PERIOD_NS && !is_in_a_long_stretch(watch))
    read_schedule(watch, now_ns);
  uint64_t period_ns = threshold_ns - MIN(threshold_ns / 2, LOOK_MARGIN_NS);
  return will_wake_us(watch, now_ns) ? next_ns : MIN(next_ns, now_ns + period_ns);
}

void watch_close(Watch *watch, uint64_t end_ns, Departure departure) {
  sampler_free(g_steal_pointer(&watch->sampler));
  Stretch stretches[KEY_COUNT];
  read_stretches(watch, stretches);
  drain_ring(watch, end_ns, true);
  follow(watch, stretches, end_ns);
  for (unsigned i = 0; i < KEY_COUNT; i++)
    stretches[i] = watch->followed[i].stretch;
  // The news of a kill comes only after the teardown, which is no part of any block.
  uint64_t cut_ns = departure == DEPARTURE_KILLED ? MIN(watch->seen_alive_ns, end_ns) : end_ns;
  journal_close(watch->journal, stretches, cut_ns, end_ns, departure == DEPARTURE_EXITED);
  g_free(watch);
}
