#include "record/scribe/parts.h"

#include "record/scribe/scribe.h"
#include "record/scribe/shapes.h"

// A Stage, or one of these.
typedef int Verdict;
enum { UNDECIDED = STAGE_COUNT, NO_LOOP };

typedef struct {
  StretchKind kind;
  bool is_last;
  bool has_ended;
  const LoopFacts *facts;
} Setting;

// What the stretch is until a sample shows otherwise. A thread that makes a loop for others has no startup.
static Verdict presume(const Setting *setting) {
  switch (setting->kind) {
  case STRETCH_FIRST:
    return setting->facts->has_waited ? STAGE_STARTUP : NO_LOOP;
  case STRETCH_PARK:
    return setting->facts->has_object && !setting->facts->is_shared && !setting->facts->is_worker ? STAGE_RUNNING
                                                                                                  : NO_LOOP;
  case STRETCH_GUESS:
    return setting->is_last ? NO_LOOP : STAGE_RUNNING; // it went on to wait as a worker does
  case STRETCH_AFTER:
    return setting->is_last ? STAGE_SHUTDOWN : STAGE_STARTUP;
  default:
    return STAGE_RUNNING;
  }
}

static Verdict judge_outside(const Moment *moment, const Setting *setting) {
  if (setting->kind == STRETCH_FIRST)
    return presume(setting);
  // A runtime that does not know this loop's wait for one cannot say that the thread is outside it. A loop that
  // has never slept gave no chance to see its wait, and is no server.
  const NamedTrace *wait = setting->facts->wait;
  if (moment->named.description.is_bare && !setting->facts->is_own_loop)
    return NO_LOOP;
  if (wait ? wait->description.place != PLACE_CALLBACK : setting->facts->has_slept)
    return UNDECIDED;
  return setting->is_last ? STAGE_SHUTDOWN : NO_LOOP;
}

static Verdict judge_by_place(const Moment *moment, const Setting *setting) {
  uint64_t settled_ns = setting->facts->settled_ns;
  if (moment->named.description.may_be_boot && moment->time_ns < setting->facts->listened_ns)
    return STAGE_STARTUP;
  switch (moment->named.description.place) {
  case PLACE_BOOTING:
    return STAGE_STARTUP;
  case PLACE_LOADING:
    return settled_ns && settled_ns <= moment->time_ns ? STAGE_RUNNING : STAGE_STARTUP;
  case PLACE_CALLBACK:
    return STAGE_RUNNING;
  case PLACE_IDLE:
    return NO_LOOP;
  case PLACE_OUTSIDE:
    return judge_outside(moment, setting);
  case PLACE_DRAINING:
    return setting->is_last ? STAGE_SHUTDOWN : NO_LOOP;
  case PLACE_EXITING:
    return STAGE_SHUTDOWN;
  default:
    return UNDECIDED;
  }
}

// The code is surer than the names of its functions. A program that hangs, or is killed, has left its loop only if both
// say so.
static Answer is_inside_loop(const NamedTrace *sample, const Setting *setting) {
  Answer by_name = shapes_is_inside_loop(sample, setting->facts->wait);
  if (!setting->facts->is_native || (by_name != ANSWER_NO && !setting->has_ended))
    return by_name;
  Answer by_code = trace_leads_back(setting->facts->wait_trace, sample->stack);
  return by_code != ANSWER_UNKNOWN ? by_code : setting->has_ended ? by_name : ANSWER_YES;
}

static Verdict judge_by_shape(const Moment *moment, const Setting *setting) {
  const Stack *stack = moment->named.stack;
  const NamedTrace *wait = setting->facts->wait;
  bool is_worker = shapes_is_worker(stack);
  bool waits_for_futex = moment->cause == CAUSE_LOCK;
  if (shapes_has_stepped_aside(stack) ||
      (waits_for_futex && shapes_is_park(&moment->named, setting->facts->is_shared ? wait : NULL)))
    return NO_LOOP;
  if (setting->kind == STRETCH_GUESS)
    return is_worker ? STAGE_RUNNING : NO_LOOP;
  if (setting->kind == STRETCH_PARK)
    return is_worker ||
                   ((wait || !setting->facts->is_shared) && setting->facts->has_object && !setting->facts->is_worker)
               ? STAGE_RUNNING
               : NO_LOOP;
  if (setting->kind == STRETCH_FIRST && shapes_is_dispatched(stack))
    return STAGE_RUNNING;
  // A runtime also runs callbacks from outside its loop's dispatch.
  if (setting->kind == STRETCH_FIRST)
    return setting->facts->is_native && moment->named.reaches_root ? presume(setting) : UNDECIDED;
  if (shapes_is_exiting(stack))
    return STAGE_SHUTDOWN;
  // A worker's thread may go on to other work, and come back.
  if (setting->facts->is_worker && moment->named.reaches_root && !is_worker)
    return NO_LOOP;
  Answer is_inside = wait && setting->is_last ? is_inside_loop(&moment->named, setting) : ANSWER_UNKNOWN;
  return is_inside == ANSWER_UNKNOWN ? UNDECIDED : is_inside == ANSWER_YES ? STAGE_RUNNING : STAGE_SHUTDOWN;
}

static Verdict judge(const Moment *moment, const Setting *setting) {
  if (moment->awaits_turn)
    return NO_LOOP;
  if (setting->kind == STRETCH_AFTER || !moment->named.stack)
    return UNDECIDED;
  Verdict verdict = judge_by_place(moment, setting);
  return verdict != UNDECIDED ? verdict : judge_by_shape(moment, setting);
}

static uint64_t midpoint_ns(const Episode *episode, guint moment) {
  uint64_t before_ns = episode_moment(episode, moment - 1)->time_ns;
  return before_ns + (episode_moment(episode, moment)->time_ns - before_ns) / 2;
}

// Samples grow sparse, and a long startup must not lend the running part a block's worth of time.
static uint64_t border_ns(const Episode *episode, guint moment, Verdict before, Verdict after) {
  uint64_t middle_ns = midpoint_ns(episode, moment);
  uint64_t reach_ns = scribe_threshold_ns() / 4;
  if (after == STAGE_RUNNING)
    return MAX(middle_ns, episode_moment(episode, moment)->time_ns - reach_ns);
  uint64_t call_ns = episode_moment(episode, moment)->call_start_ns;
  bool has_parked = after == NO_LOOP && episode->stretch.kind == STRETCH_PARK;
  if (has_parked && call_ns > episode_moment(episode, moment - 1)->time_ns &&
      call_ns <= episode_moment(episode, moment)->time_ns)
    return call_ns;
  if (before == STAGE_RUNNING)
    return MIN(middle_ns, episode_moment(episode, moment - 1)->time_ns + reach_ns);
  return middle_ns;
}

static void keep_if_block(GArray *parts, Part part, Verdict verdict) {
  part.stage = (Stage)verdict;
  if (verdict != NO_LOOP && part.end_ns >= part.start_ns + scribe_threshold_ns())
    g_array_append_val(parts, part);
}

GArray *parts_find(const Episode *episode, const Outcome *outcome, const LoopFacts *facts) {
  Setting setting = {episode->stretch.kind, outcome->is_last, outcome->state == BLOCK_ENDED, facts};
  GArray *parts = g_array_new(false, false, sizeof(Part));
  Part part = {.start_ns = episode->stretch.start_ns};
  Verdict verdict = presume(&setting);
  // Before the first wait, what shows nothing is startup. Elsewhere a runtime's own work goes with the first
  // sample that does.
  bool is_open = setting.kind != STRETCH_FIRST;
  for (; part.end < episode->moments->len && episode_moment(episode, part.end)->time_ns <= outcome->end_ns;
       part.end++) {
    Verdict next = judge(episode_moment(episode, part.end), &setting);
    if (next == UNDECIDED) {
      is_open &= !facts->is_native;
      continue;
    }
    if (next != verdict && part.end > 0 && !is_open) {
      part.end_ns = border_ns(episode, part.end, verdict, next);
      keep_if_block(parts, part, verdict);
      part = (Part){.start_ns = part.end_ns, .first = part.end, .end = part.end};
    }
    verdict = next;
    is_open = false;
  }
  part.end_ns = outcome->end_ns;
  keep_if_block(parts, part, verdict);
  return parts;
}

uint64_t parts_weight_ns(const Episode *episode, const Part *part, guint moment) {
  uint64_t from_ns = moment == part->first ? part->start_ns : midpoint_ns(episode, moment);
  uint64_t to_ns = moment + 1 == part->end ? part->end_ns : midpoint_ns(episode, moment + 1);
  return to_ns > from_ns ? to_ns - from_ns : 0;
}
