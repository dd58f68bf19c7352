#include "record/scribe/split.h"

// The counters at one instant, counted from the episode's start.
typedef struct {
  uint64_t time_ns;
  uint64_t cpu_ns;
  uint64_t runqueue_ns;
} Point;

static uint64_t growth(uint64_t from, uint64_t to) {
  return to > from ? to - from : 0;
}

static uint64_t share(uint64_t whole, uint64_t part, uint64_t of) {
  return of ? (uint64_t)((double)whole * (double)MIN(part, of) / (double)of) : 0;
}

static bool is_asleep(const Moment *moment) {
  return moment->state == THREAD_ASLEEP || moment->state == THREAD_IN_DISK_WAIT;
}

// The first reading also counts the delays before the episode, so it is bound by the time in which the thread can have
// been waiting for a core.
static uint64_t first_runqueue_ns(const Episode *episode) {
  const Moment *first = episode_moment(episode, 0);
  uint64_t awake_until_ns = is_asleep(first) && first->call_start_ns ? first->call_start_ns : first->time_ns;
  return MIN(growth(episode->stretch.before.runqueue_ns, first->schedule.runqueue_ns),
             growth(episode->stretch.start_ns, MIN(awake_until_ns, first->time_ns)));
}

static Point point_at_moment(const Episode *episode, guint index) {
  const Moment *moment = episode_moment(episode, index);
  const Schedule *first = &episode_moment(episode, 0)->schedule;
  return (Point){moment->time_ns, growth(episode->start_cpu_ns, moment->schedule.cpu_ns),
                 first_runqueue_ns(episode) + growth(first->runqueue_ns, moment->schedule.runqueue_ns)};
}

static uint64_t last_asleep_ns(const Episode *episode) {
  for (guint i = episode->moments->len; i-- > 0;)
    if (is_asleep(episode_moment(episode, i)))
      return episode_moment(episode, i)->time_ns;
  return episode->stretch.start_ns;
}

static Point point_at_end(const Episode *episode, const Outcome *outcome) {
  guint count = episode->moments->len;
  const Moment *last = count ? episode_moment(episode, count - 1) : NULL;
  Point end = last ? point_at_moment(episode, count - 1) : (Point){.time_ns = episode->stretch.start_ns};
  if (outcome->has_counters) {
    const Schedule *previous = last ? &last->schedule : &episode->stretch.before;
    end.cpu_ns = outcome->cpu_ns;
    end.runqueue_ns += MIN(growth(previous->runqueue_ns, outcome->after.runqueue_ns),
                           growth(last_asleep_ns(episode), outcome->end_ns));
  } else if (last && last->state == THREAD_RUNNABLE) {
    end.cpu_ns += growth(last->time_ns, outcome->end_ns);
  }
  end.time_ns = outcome->end_ns;
  return end;
}

// The counters at a part's border, which lies just before the given moment.
static Point point_at_border(const Episode *episode, guint moment, uint64_t time_ns) {
  Point before = point_at_moment(episode, moment - 1);
  Point after = point_at_moment(episode, moment);
  uint64_t passed_ns = growth(before.time_ns, time_ns);
  uint64_t between_ns = growth(before.time_ns, after.time_ns);
  return (Point){time_ns, before.cpu_ns + share(growth(before.cpu_ns, after.cpu_ns), passed_ns, between_ns),
                 before.runqueue_ns + share(growth(before.runqueue_ns, after.runqueue_ns), passed_ns, between_ns)};
}

typedef struct {
  uint64_t runnable_ns;
  uint64_t asleep_ns;
  uint64_t stopped_ns;
  uint64_t gc_ns;
  uint64_t heaviest_ns; // of one sample
} Weights;

static Weights weigh(const Episode *episode, const Part *part) {
  Weights weights = {0};
  for (guint i = part->first; i < part->end; i++) {
    const Moment *moment = episode_moment(episode, i);
    uint64_t weight_ns = parts_weight_ns(episode, part, i);
    *(is_asleep(moment)                 ? &weights.asleep_ns
      : moment->state == THREAD_STOPPED ? &weights.stopped_ns
                                        : &weights.runnable_ns) += weight_ns;
    weights.heaviest_ns = MAX(weights.heaviest_ns, weight_ns);
    weights.gc_ns += moment->cause == CAUSE_GC ? weight_ns : 0;
  }
  return weights;
}

// Takes as much as is wanted, or as is left.
static uint64_t take(uint64_t *left, uint64_t wanted) {
  uint64_t taken = MIN(*left, wanted);
  *left -= taken;
  return taken;
}

bool split_has_counters(const Episode *episode) {
  for (guint i = 0; i < episode->moments->len; i++)
    if (episode_moment(episode, i)->schedule.time_ns)
      return true;
  return false;
}

// The part's CPU time and its wait for a core. Without the kernel's counters, a thread that could run did run, for as
// long as the library's figure for the whole stretch allows.
static Point count_part(const Episode *episode, const Outcome *outcome, const Part *part, const Weights *weights) {
  bool is_whole = !part->first && part->end_ns == outcome->end_ns;
  if (part->end > part->first && !split_has_counters(episode)) {
    uint64_t most_ns = outcome->has_counters ? outcome->cpu_ns : UINT64_MAX;
    return (Point){.cpu_ns = is_whole && outcome->has_counters ? most_ns : MIN(most_ns, weights->runnable_ns)};
  }
  Point from = part->first ? point_at_border(episode, part->first, part->start_ns) : (Point){0};
  Point to = part->end_ns < outcome->end_ns ? point_at_border(episode, part->end, part->end_ns)
                                            : point_at_end(episode, outcome);
  return (Point){.cpu_ns = growth(from.cpu_ns, to.cpu_ns), .runqueue_ns = growth(from.runqueue_ns, to.runqueue_ns)};
}

TimeSplit split_time(const Episode *episode, const Outcome *outcome, const Part *part) {
  Weights weights = weigh(episode, part);
  Point counted = count_part(episode, outcome, part, &weights);
  uint64_t duration_ns = part->end_ns - part->start_ns;
  uint64_t stretch_ns = growth(episode->stretch.start_ns, outcome->end_ns);
  uint64_t left_ns = duration_ns;
  TimeSplit time = {.cpu_ns = take(&left_ns, counted.cpu_ns)};
  time.runqueue_ns = take(&left_ns, counted.runqueue_ns);
  time.stopped_ns = take(&left_ns, share(episode->stretch.paused_ns, duration_ns, stretch_ns));
  time.stopped_ns += take(&left_ns, share(left_ns, weights.stopped_ns, weights.stopped_ns + weights.asleep_ns));
  // Only an upper bound of the stops is known, so the waiting that samples saw comes before them.
  time.wait_ns = take(&left_ns, weights.asleep_ns);
  time.stopped_ns += take(&left_ns, share(episode->stretch.stops_ns, duration_ns, stretch_ns));
  // No counter has the time that a hypervisor steals. It is told from waiting only where samples rule that out: beyond
  // what they saw, with a wide margin, and what they could have missed between two of them.
  time.wait_ns += take(&left_ns, weights.heaviest_ns ? weights.asleep_ns + 2 * weights.heaviest_ns : left_ns);
  time.runqueue_ns += left_ns;
  // A collection both computes and waits for its helper threads.
  uint64_t gc_ns = share(time.cpu_ns + time.wait_ns, weights.gc_ns, weights.runnable_ns + weights.asleep_ns);
  time.gc_ns = take(&time.cpu_ns, gc_ns);
  time.gc_ns += take(&time.wait_ns, gc_ns - time.gc_ns);
  return time;
}

bool split_was_throttled(const Episode *episode, const Outcome *outcome) {
  guint count = episode->moments->len;
  uint64_t last_seen = count ? episode_moment(episode, count - 1)->schedule.throttles : 0;
  return MAX(last_seen, outcome->after.throttles) > episode->stretch.before.throttles;
}
