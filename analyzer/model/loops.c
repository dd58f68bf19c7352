// A loop's figures: utilization, and the percentiles of its iterations and of its delay.
#include "model/state.h"

LoopState *loop_new(Model *model) {
  LoopState *loop = g_new0(LoopState, 1);
  loop->totals.start_ns = UINT64_MAX;
  loop->totals.utilization.max_points = model_series_points(model);
  loop->calls = calls_new();
  return loop;
}

static void totals_clear(LoopTotals *totals) {
  histogram_clear(&totals->iterations);
  histogram_clear(&totals->own_iterations);
  g_free(totals->utilization.sums.points);
  *totals = (LoopTotals){0};
}

void loop_free(void *loop) {
  LoopState *state = loop;
  totals_clear(&state->totals);
  totals_clear(&state->reported);
  g_hash_table_unref(state->calls);
  g_free(state);
}

static void observe(LoopTotals *totals, uint64_t start_ns, uint64_t end_ns) {
  totals->start_ns = MIN(totals->start_ns, start_ns);
  totals->end_ns = MAX(totals->end_ns, end_ns);
}

// Of dropped blocks only the longest and the sum are known.
static void add_dropped(Histogram *histogram, const IterationsRecord *iterations) {
  uint64_t others = iterations->dropped_blocks - 1;
  histogram_add(histogram, iterations->dropped_max_ns, 1);
  if (others)
    histogram_add(histogram,
                  (iterations->dropped_ns - MIN(iterations->dropped_ns, iterations->dropped_max_ns)) / others, others);
}

void loop_take_iterations(LoopState *loop, const IterationsRecord *iterations, Window window) {
  LoopTotals *totals = &loop->totals;
  double share = window_share(window, iterations->start_ns, iterations->end_ns);
  uint64_t start_ns = MAX(iterations->start_ns, window.since_ns);
  uint64_t end_ns = MIN(iterations->end_ns, window.until_ns);
  uint64_t busy_ns = count_share(iterations->busy_ns, share) + iterations->dropped_ns;
  observe(totals, start_ns, end_ns);
  totals->busy_ns += busy_ns;
  histogram_add_distribution(&totals->iterations, &iterations->iteration_ns, share);
  histogram_add_distribution(&totals->own_iterations, &iterations->iteration_ns, share);
  if (iterations->dropped_blocks) {
    add_dropped(&totals->iterations, iterations);
    add_dropped(&totals->own_iterations, iterations);
  }
  series_add(&totals->utilization, start_ns, end_ns, (double)busy_ns,
             (double)MAX(iterations->iteration_ns.max, iterations->dropped_max_ns));
}

void loop_count_block(LoopTotals *totals, const BlockRecord *block) {
  uint64_t end_ns = block->start_ns + block->duration_ns;
  observe(totals, block->start_ns, end_ns);
  if (block->stage != STAGE_RUNNING) {
    totals->not_running_ns += block->duration_ns + (block->shed ? time_total_ns(&block->shed->time) : 0);
    return;
  }
  TimeSplit time = block_time(block);
  totals->busy_ns += block->duration_ns;
  histogram_add(&totals->iterations, block->duration_ns, 1);
  histogram_add(&totals->own_iterations, time_own_ns(&time), 1);
  series_add(&totals->utilization, block->start_ns, end_ns, (double)block->duration_ns, (double)block->duration_ns);
  if (!block->shed)
    return;
  totals->busy_ns += time_total_ns(&block->shed->time);
  histogram_add_distribution(&totals->iterations, &block->shed->duration_ns, 1);
  histogram_add_distribution(&totals->own_iterations, &block->shed->own_ns, 1);
}

void loops_begin_report(Model *model) {
  for (guint i = 0; i < model->loops->len; i++) {
    LoopState *loop = model->loops->pdata[i];
    totals_clear(&loop->reported);
    loop->reported = loop->totals;
    loop->reported.iterations = loop->reported.own_iterations = (Histogram){0};
    histogram_merge(&loop->reported.iterations, &loop->totals.iterations);
    histogram_merge(&loop->reported.own_iterations, &loop->totals.own_iterations);
    loop->reported.utilization = series_copy(&loop->totals.utilization);
    loop->loop.figures = (LoopFigures){0};
  }
}

// An event waits longer than d when it arrives more than d before an iteration's end, so the share of such instants is
// the sum of max(0, duration - d) over the observed time. This solves that for d, from the longest iterations down.
static uint64_t delay_quantile(const Histogram *iterations, uint64_t observed_ns, double quantile) {
  double allowed_ns = (1 - quantile) * (double)observed_ns;
  double sum_ns = 0;
  double count = 0;
  for (uint32_t i = iterations->bucket_count; i-- > 0;) {
    sum_ns += iterations->sums[i];
    count += (double)iterations->buckets[i].count;
    double delay_ns = (sum_ns - allowed_ns) / count;
    if (delay_ns >= (i ? iterations->sums[i - 1] / (double)iterations->buckets[i - 1].count : 0))
      return (uint64_t)MIN(delay_ns, (double)iterations->max);
  }
  return 0;
}

static Percentiles delay_of(const Histogram *iterations, uint64_t observed_ns) {
  return (Percentiles){delay_quantile(iterations, observed_ns, 0.5), delay_quantile(iterations, observed_ns, 0.9),
                       delay_quantile(iterations, observed_ns, 0.99), delay_quantile(iterations, observed_ns, 0.999),
                       iterations->max};
}

static void derive_figures(LoopFigures *figures, const Histogram *own_iterations) {
  const Histogram *iterations = &figures->iterations;
  figures->utilization = figures->observed_ns ? MIN((double)figures->busy_ns / (double)figures->observed_ns, 1) : 0;
  figures->iteration_ns =
      (Percentiles){histogram_quantile(iterations, 0.5), histogram_quantile(iterations, 0.9),
                    histogram_quantile(iterations, 0.99), histogram_quantile(iterations, 0.999), iterations->max};
  figures->delay_ns = delay_of(iterations, figures->observed_ns);
  figures->own_delay_ns = delay_of(own_iterations, figures->observed_ns);
}

// How much of this time the recording lacks.
static uint64_t lost_ns(const RunState *run, uint64_t start_ns, uint64_t end_ns) {
  g_autoptr(GHashTable) seen = NULL; // each part of a run repeats the latest loss
  uint64_t sum_ns = 0;
  for (guint i = 0; i < run->gaps->len; i++) {
    TimeSpan *lost = &((Record *)run->gaps->pdata[i])->lost;
    uint64_t from_ns = MAX(lost->start_ns, start_ns), to_ns = MIN(lost->end_ns, end_ns);
    if (from_ns >= to_ns)
      continue;
    seen = seen ?: g_hash_table_new(g_int64_hash, g_int64_equal);
    sum_ns += g_hash_table_add(seen, &lost->start_ns) ? to_ns - from_ns : 0;
  }
  return sum_ns;
}

static void finish_loop(LoopState *state) {
  Loop *loop = &state->loop;
  const LoopTotals *totals = &state->reported;
  uint64_t shift_ns = loop->process->run->start_ns;
  uint64_t span_ns = totals->end_ns - MIN(totals->start_ns, totals->end_ns);
  loop->start_ns = shift_ns + totals->end_ns - span_ns;
  loop->end_ns = shift_ns + totals->end_ns;
  loop->utilization = series_finish(totals->utilization, shift_ns);
  for (uint32_t i = 0; i < loop->utilization.count; i++)
    loop->utilization.points[i].mean = MIN(loop->utilization.points[i].mean, 1);
  loop->figures.busy_ns = totals->busy_ns;
  uint64_t unobserved_ns =
      totals->not_running_ns + lost_ns((const RunState *)loop->process->run, totals->start_ns, totals->end_ns);
  loop->figures.observed_ns = MAX(span_ns - MIN(span_ns, unobserved_ns), totals->busy_ns);
  loop->figures.iterations = totals->iterations;
  derive_figures(&loop->figures, &totals->own_iterations);
}

static void add_to_summary(LoopFigures *summary, const LoopFigures *figures) {
  summary->observed_ns += figures->observed_ns;
  summary->busy_ns += figures->busy_ns;
  summary->block_count += figures->block_count;
  summary->blocked_ns += figures->blocked_ns;
  summary->max_block_ns = MAX(summary->max_block_ns, figures->max_block_ns);
  histogram_merge(&summary->iterations, &figures->iterations);
}

void loops_finish_report(Model *model) {
  Report *report = &model->report;
  Histogram own_iterations = {0};
  for (guint i = 0; i < model->loops->len; i++) {
    LoopState *state = model->loops->pdata[i];
    if (!is_selected(state->loop.process))
      continue;
    state->loop.id = report->loops->len;
    g_ptr_array_add(report->loops, state);
    finish_loop(state);
    if (state->loop.role != ROLE_MAIN)
      continue;
    report->main_loop_count++;
    add_to_summary(&report->summary, &state->loop.figures);
    histogram_merge(&own_iterations, &state->reported.own_iterations);
  }
  derive_figures(&report->summary, &own_iterations);
  histogram_clear(&own_iterations);
}
