// A thread pool's figures and starvations.
#include "model/advice.h"
#include "model/state.h"
#include "recording/shapes.h"

static void figures_clear(JobFigures *figures) {
  histogram_clear(&figures->wait_ns);
  histogram_clear(&figures->run_ns);
}

static void figures_free(void *figures) {
  figures_clear(figures);
  g_free(figures);
}

PoolState *pool_new(Model *model) {
  PoolState *state = g_new0(PoolState, 1);
  state->run = model->run;
  state->kinds = g_hash_table_new(NULL, NULL);
  state->starvations = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, record_free);
  state->depth.max_points = state->busy.max_points = model_series_points(model);
  state->pool.by_kind = g_ptr_array_new_with_free_func(figures_free);
  state->pool.starvations = g_ptr_array_new_with_free_func(g_free);
  return state;
}

static void forget_report(Pool *pool) {
  g_free(pool->depth_series.points);
  g_free(pool->busy_series.points);
  g_free((char *)pool->advice);
  g_ptr_array_set_size(pool->starvations, 0);
  pool->worst = NULL;
}

void pool_free(void *pool) {
  PoolState *state = pool;
  forget_report(&state->pool);
  figures_clear(&state->pool.all);
  histogram_clear(&state->pool.depth);
  g_ptr_array_unref(state->pool.by_kind);
  g_ptr_array_unref(state->pool.starvations);
  g_hash_table_unref(state->kinds);
  g_hash_table_unref(state->starvations);
  g_free(state->depth.sums.points);
  g_free(state->busy.sums.points);
  g_free(state);
}

static void add_jobs(JobFigures *figures, const JobsOfKind *jobs, double share) {
  figures->jobs += count_share(jobs->jobs, share);
  figures->cancelled += count_share(jobs->cancelled, share);
  histogram_add_distribution(&figures->wait_ns, &jobs->wait_ns, share);
  histogram_add_distribution(&figures->run_ns, &jobs->run_ns, share);
}

static JobFigures *figures_of_kind(PoolState *state, const char *kind) {
  JobFigures *figures = g_hash_table_lookup(state->kinds, kind);
  if (!figures) {
    figures = g_new0(JobFigures, 1);
    figures->kind = kind;
    g_hash_table_insert(state->kinds, (void *)kind, figures);
    g_ptr_array_add(state->pool.by_kind, figures);
  }
  return figures;
}

void pool_take_jobs(Model *model, PoolState *state, const JobsRecord *jobs) {
  Pool *pool = &state->pool;
  Window window = state->run->window;
  double share = window_share(window, jobs->start_ns, jobs->end_ns);
  if (share <= 0)
    return;
  Histogram depth = {0};
  histogram_add_distribution(&depth, &jobs->depth, share);
  histogram_merge(&pool->depth, &depth);
  uint64_t start_ns = MAX(jobs->start_ns, window.since_ns);
  uint64_t end_ns = MIN(jobs->end_ns, window.until_ns);
  uint64_t busy_ns = count_share(jobs->busy_ns, share);
  series_add(&state->depth, start_ns, end_ns, histogram_sum(&depth), (double)depth.max);
  series_add(&state->busy, start_ns, end_ns, (double)busy_ns, jobs->max_busy);
  histogram_clear(&depth);
  state->busy_ns += busy_ns;
  pool->max_busy = MAX(pool->max_busy, jobs->max_busy);
  pool->unfinished = jobs->unfinished;
  for (uint32_t i = 0; i < jobs->kind_count; i++) {
    const JobsOfKind *kind = &jobs->kinds[i];
    add_jobs(figures_of_kind(state, model_keep_text(model, kind->kind ? kind->kind : "unknown")), kind, share);
    add_jobs(&pool->all, kind, share);
  }
}

static void keep_only_worst(PoolState *state, const StarvationRecord *ended) {
  const Record *worst = g_hash_table_lookup(state->starvations, &state->worst_ended_id);
  bool has_rival = worst && worst->starvation.state != BLOCK_GROWING && state->worst_ended_id != ended->id;
  uint64_t loser = ended->id;
  if (!has_rival || starvation_max_wait_ns(ended) > starvation_max_wait_ns(&worst->starvation)) {
    loser = state->worst_ended_id;
    state->worst_ended_id = ended->id;
  }
  if (has_rival)
    g_hash_table_remove(state->starvations, &loser);
}

void pool_take_starvation(Model *model, PoolState *state, const Record *record) {
  const StarvationRecord *starvation = &record->starvation;
  g_hash_table_remove(state->starvations, &starvation->id);
  if (starvation->state == BLOCK_WITHDRAWN ||
      window_share(state->run->window, starvation->start_ns, starvation->start_ns + starvation->duration_ns) <= 0)
    return;
  Record *copy = record_copy(record);
  g_hash_table_insert(state->starvations, &copy->starvation.id, copy);
  if (model->options.aggregate_only && starvation->state != BLOCK_GROWING)
    keep_only_worst(state, starvation);
}

static void report_starvation(G_GNUC_UNUSED void *id, void *data, void *state) {
  const StarvationRecord *record = &((const Record *)data)->starvation;
  Pool *pool = state;
  Starvation starvation = {pool->process->run->start_ns + record->start_ns,
                           record->duration_ns,
                           record->state == BLOCK_ENDED,
                           record->lookups_only,
                           record->computing,
                           starvation_max_wait_ns(record),
                           record->holders,
                           record->holder_count,
                           record->waiters,
                           record->waiter_count};
  g_ptr_array_add(pool->starvations, g_memdup2(&starvation, sizeof starvation));
}

static int compare_starts(const void *left, const void *right) {
  return ORDER((*(const Starvation *const *)left)->start_ns, (*(const Starvation *const *)right)->start_ns);
}

static int compare_jobs(const void *left, const void *right) {
  return ORDER((*(const JobFigures *const *)right)->jobs, (*(const JobFigures *const *)left)->jobs);
}

static void finish_pool(PoolState *state) {
  Pool *pool = &state->pool;
  const Run *run = pool->process->run;
  forget_report(pool);
  double observed_ns = (double)MAX(pool->depth.count, 1);
  pool->mean_depth = histogram_sum(&pool->depth) / observed_ns;
  pool->mean_busy = pool->depth.count ? (double)state->busy_ns / observed_ns : 0;
  pool->depth_series = series_finish(series_copy(&state->depth), run->start_ns);
  pool->busy_series = series_finish(series_copy(&state->busy), run->start_ns);
  g_ptr_array_sort(pool->by_kind, compare_jobs);
  g_hash_table_foreach(state->starvations, report_starvation, pool);
  g_ptr_array_sort(pool->starvations, compare_starts);
  for (guint i = 0; i < pool->starvations->len; i++) {
    const Starvation *starvation = pool->starvations->pdata[i];
    if (!pool->worst || starvation->max_wait_ns > pool->worst->max_wait_ns)
      pool->worst = starvation;
  }
  pool->max_wait_ns = MAX(pool->all.wait_ns.max, pool->worst ? pool->worst->max_wait_ns : 0);
  pool->advice = pool->worst ? advice_for_pool(pool, run->header.cores) : NULL;
}

void pools_report(Model *model) {
  for (guint i = 0; i < model->pools->len; i++) {
    PoolState *state = model->pools->pdata[i];
    if (is_selected(state->pool.process)) {
      finish_pool(state);
      g_ptr_array_add(model->report.pools, state);
    }
  }
}

static int compare_waits(const void *left, const void *right) {
  return ORDER((*(const Pool *const *)right)->max_wait_ns, (*(const Pool *const *)left)->max_wait_ns);
}

GPtrArray *report_ranked_pools(const Report *report) {
  GPtrArray *pools = g_ptr_array_new();
  g_ptr_array_extend(pools, report->pools, NULL, NULL);
  g_ptr_array_sort(pools, compare_waits);
  return pools;
}
