#include "record/scribe/episode.h"

#include "common/units.h"
#include "record/scribe/parts.h"
#include "record/scribe/scribe.h"
#include "record/scribe/shapes.h"
#include "record/scribe/split.h"

enum { MOST_MOMENTS = 2048, FEWEST_CALLBACKS = 3 };
// The recorder outlives its host, so only a hang needs to be written before it ends.
static const uint64_t FIRST_REPORT_NS = 500 * NS_PER_MS;
static const uint64_t LONGEST_DOUBLING_NS = 8 * NS_PER_S;

static const uint64_t CPU_PER_FAULT_NS = 100 * NS_PER_US; // less than this between faults is the faults' own

static const char *keep_text(const char *text) {
  return text && *text ? g_ref_string_new_intern(text) : NULL;
}

static void clear_moment(void *element) {
  Moment *moment = element;
  stack_unref(moment->named.stack);
  if (moment->call)
    g_ref_string_release((char *)moment->call);
  if (moment->target)
    g_ref_string_release((char *)moment->target);
}

Episode *episode_new(void) {
  Episode *episode = g_new0(Episode, 1);
  episode->moments = g_array_new(false, false, sizeof(Moment));
  g_array_set_clear_func(episode->moments, clear_moment);
  episode->growing_ids = g_array_new(false, false, sizeof(uint64_t));
  return episode;
}

void episode_free(Episode *episode) {
  g_array_unref(episode->moments);
  g_array_unref(episode->growing_ids);
  g_free(episode);
}

// The stack knows what a call is for: a socket may be a look-up's, and an epoll fd a child's.
static void explain_call(Moment *moment, const Call *call) {
  const char *lookup = moment->named.stack && call->cause != CAUSE_DNS ? shapes_lookup(moment->named.stack) : NULL;
  Cause described = moment->named.description.cause;
  moment->cause = lookup ? CAUSE_DNS : described != CAUSE_UNKNOWN ? described : call->cause;
  moment->call = keep_text(lookup ? lookup : call->name);
  moment->target = lookup ? NULL : keep_text(moment->cause == CAUSE_CHILD_PROCESS ? call->child : call->target);
}

// On a fast disk, a thread that faults is more often found running than waiting.
static bool is_faulting(const Episode *episode, const Moment *moment) {
  const Moment *last = episode->moments->len ? episode_moment(episode, episode->moments->len - 1) : NULL;
  return last && moment->major_faults > last->major_faults &&
         (moment->major_faults - last->major_faults) * CPU_PER_FAULT_NS >
             moment->schedule.cpu_ns - last->schedule.cpu_ns;
}

void episode_add(Episode *episode, const Sighting *sighting, const NamedTrace *named) {
  if (episode->moments->len == MOST_MOMENTS)
    for (guint i = MOST_MOMENTS; i > 0; i -= 2)
      g_array_remove_index(episode->moments, i - 1);
  Moment moment = {.time_ns = sighting->time_ns,
                   .schedule = sighting->schedule,
                   .state = sighting->state,
                   .major_faults = sighting->major_faults,
                   .named = *named,
                   .awaits_turn = sighting->call.is_turn,
                   .is_missed = sighting->is_missed,
                   .call_start_ns = sighting->call.start_ns};
  stack_ref(moment.named.stack);
  explain_call(&moment, &sighting->call);
  if (moment.cause == CAUSE_CPU && is_faulting(episode, &moment))
    moment.cause = CAUSE_PAGE_FAULTS;
  g_array_append_val(episode->moments, moment);
  episode->start_cpu_ns = episode->stretch.start_cpu_ns;
}

uint64_t episode_last_seen_ns(const Episode *episode) {
  return episode->moments->len ? episode_moment(episode, episode->moments->len - 1)->time_ns
                               : episode->stretch.start_ns;
}

bool episode_is_due(Episode *episode) {
  uint64_t age_ns = episode_last_seen_ns(episode) - episode->stretch.start_ns;
  if (age_ns < MAX(episode->next_report_ns, MAX(FIRST_REPORT_NS, scribe_threshold_ns())))
    return false;
  episode->next_report_ns = age_ns + (age_ns < LONGEST_DOUBLING_NS ? age_ns : age_ns / 4);
  return true;
}

static bool agree(const Sample *left, const Sample *right) {
  return left->stack == right->stack && left->cause == right->cause && left->operation == right->operation &&
         left->call == right->call && left->target == right->target && left->phase == right->phase;
}

// Some identities, such as those of V8's microtasks, are a running count.
static uint32_t callbacks_between(uint64_t before, uint64_t after) {
  if (!before || !after || before == after)
    return 0;
  return before < after && after <= UINT32_MAX ? after - before : 1;
}

// The reading before a stretch may be long before it, hence the cap.
static uint64_t cpu_up_to(const Episode *episode, const Part *part, guint index) {
  const Schedule *now = &episode_moment(episode, index)->schedule;
  const Schedule *before = index ? &episode_moment(episode, index - 1)->schedule : &episode->stretch.before;
  uint64_t cpu_ns = before->time_ns && before->cpu_ns < now->cpu_ns ? now->cpu_ns - before->cpu_ns : 0;
  return index == part->first ? MIN(cpu_ns, parts_weight_ns(episode, part, index)) : cpu_ns;
}

static GArray *gather_samples(const Episode *episode, const Part *part) {
  GArray *samples = g_array_new(false, false, sizeof(Sample));
  uint64_t callback = 0;
  for (guint i = part->first; i < part->end; i++) {
    const Moment *moment = episode_moment(episode, i);
    Sample sample = {.stack = moment->named.stack,
                     .offset_ns = CLAMP(moment->time_ns, part->start_ns, part->end_ns) - part->start_ns,
                     .weight_ns = parts_weight_ns(episode, part, i),
                     .count = 1,
                     .cause = moment->cause,
                     .operation = moment->named.description.operation,
                     .call = moment->call,
                     .target = moment->target,
                     .phase = moment->named.description.phase,
                     .callbacks = callbacks_between(callback, moment->named.callback),
                     .task = moment->named.task,
                     .timer_stamp = moment->named.timer_stamp,
                     .cpu_ns = cpu_up_to(episode, part, i)};
    callback = moment->named.callback ? moment->named.callback : callback;
    Sample *last = samples->len ? &g_array_index(samples, Sample, samples->len - 1) : NULL;
    if (last && agree(last, &sample) && !sample.callbacks) {
      last->weight_ns += sample.weight_ns;
      last->cpu_ns += sample.cpu_ns;
      last->task = last->task ?: sample.task;
      last->count++;
    } else {
      g_array_append_val(samples, sample);
    }
  }
  return samples;
}

// A short callback that has to wait for a core is still short.
static uint64_t own_time_between(const Moment *first, const Moment *last) {
  bool has_cpu_time = first->schedule.cpu_ns && first->schedule.cpu_ns <= last->schedule.cpu_ns;
  return last->state == THREAD_RUNNABLE && has_cpu_time ? last->schedule.cpu_ns - first->schedule.cpu_ns
                                                        : last->time_ns - first->time_ns;
}

// One slow callback among thousands, as when it waits for a lock, does not change what took the time.
static bool has_many_callbacks(const Episode *episode, const Part *part) {
  uint64_t slow_ns = MIN(scribe_threshold_ns(), (part->end_ns - part->start_ns) / 4);
  unsigned known = 0;
  unsigned callbacks = 0;
  unsigned in_slow_callbacks = 0;
  unsigned uncounted = 0; // of the present callback's moments
  const Moment *first_of_callback = NULL;
  for (guint i = part->first; i < part->end; i++) {
    const Moment *moment = episode_moment(episode, i);
    if (!moment->named.callback)
      continue;
    known++;
    if (!first_of_callback || first_of_callback->named.callback != moment->named.callback) {
      first_of_callback = moment;
      callbacks++;
      uncounted = 0;
    }
    uncounted++;
    if (own_time_between(first_of_callback, moment) >= slow_ns) {
      in_slow_callbacks += uncounted;
      uncounted = 0;
    }
  }
  return callbacks >= FEWEST_CALLBACKS && 2 * known > part->end - part->first && 8 * in_slow_callbacks < known;
}

static void withdraw_from(Episode *episode, guint first) {
  for (guint i = first; i < episode->growing_ids->len; i++) {
    BlockRecord block = {g_array_index(episode->growing_ids, uint64_t, i), episode->loop, .state = BLOCK_WITHDRAWN};
    scribe_send(&(Record){RECORD_BLOCK, .block = block});
  }
  g_array_set_size(episode->growing_ids, first);
}

void episode_withdraw(Episode *episode) {
  withdraw_from(episode, 0);
}

static void send_gaps(const Episode *episode, const Part *part) {
  uint64_t missed_ns = 0;
  for (guint i = part->first; i < part->end; i++)
    missed_ns += episode_moment(episode, i)->is_missed ? parts_weight_ns(episode, part, i) : 0;
  if (2 * missed_ns > part->end_ns - part->start_ns)
    scribe_send_gap(&(GapRecord){GAP_DETAIL, NULL, "most of a block has no stack, so it names no culprit",
                                 "the loop was never at a point where it could be paused, or the recorder was behind",
                                 "Leave the recorder a free core, and record again."});
  if (part->end > part->first && !split_has_counters(episode))
    scribe_send_gap(&(GapRecord){GAP_DETAIL, NULL,
                                 "waiting for a core could not be measured, and may count as own time",
                                 "this kernel has no /proc/PID/schedstat", "Judge blocks on an idle machine."});
}

static void send_block(const Episode *episode, const Outcome *outcome, const Part *part, uint64_t id) {
  g_autoptr(GArray) samples = gather_samples(episode, part);
  BlockRecord block = {.id = id,
                       .loop = episode->loop,
                       .stage = part->stage,
                       .state = outcome->state == BLOCK_CUT_OFF && part->end_ns < outcome->end_ns ? BLOCK_ENDED
                                                                                                  : outcome->state,
                       .start_ns = scribe_run_time(part->start_ns),
                       .duration_ns = part->end_ns - part->start_ns,
                       .time = split_time(episode, outcome, part),
                       .many_callbacks = has_many_callbacks(episode, part),
                       .samples = (const Sample *)samples->data,
                       .sample_count = samples->len};
  block.throttled = block.time.runqueue_ns > 0 && split_was_throttled(episode, outcome);
  scribe_send(&(Record){RECORD_BLOCK, .block = block});
  if (outcome->state != BLOCK_GROWING)
    send_gaps(episode, part);
}

void episode_report(Episode *episode, const Outcome *outcome, const LoopFacts *facts,
                    uint32_t (*loop_id)(void *context), void *context) {
  g_autoptr(GArray) parts = parts_find(episode, outcome, facts);
  for (guint i = 0; i < parts->len; i++) {
    episode->loop = loop_id(context);
    if (i == episode->growing_ids->len)
      g_array_append_vals(episode->growing_ids, &(uint64_t){scribe_new_id(RECORD_BLOCK)}, 1);
    send_block(episode, outcome, &g_array_index(parts, Part, i), g_array_index(episode->growing_ids, uint64_t, i));
  }
  withdraw_from(episode, parts->len);
  if (outcome->state != BLOCK_GROWING)
    g_array_set_size(episode->growing_ids, 0);
}
