#include "reports/prometheus.h"

#include <math.h>

#include "common/units.h"
#include "recording/names.h"
#include "reports/metrics.h"
#include "reports/wording.h"

enum { MAX_FINDINGS = 20 };
static const double SECOND_BOUNDS[] = {0,    0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1,
                                       0.25, 0.5,   1,      2.5,   5,    10,    30,   INFINITY};
// Each ends a bucket of common/buckets.h, so the counts are exact.
static const double DEPTH_BOUNDS[] = {0, 1, 3, 7, 15, 31, 63, 127, 255, 1023, 4095, 16383, INFINITY};

// The loops that have the same labels.
typedef struct {
  char *labels;
  uint32_t loops;
  LoopFigures figures;
  TimeSeries *by_cause[CAUSE_COUNT];
  TimeSeries *by_rank[MAX_FINDINGS];
} LoopGroup;

static double seconds(double duration_ns) {
  return duration_ns / NS_PER_S;
}

static char *run_labels(const Run *run) {
  g_autofree char *host = labels_with("", "host", run->header.host);
  g_autofree char *started = g_strdup_printf("%" G_GUINT64_FORMAT, run->header.started_unix_us);
  return labels_with(host, "run", started);
}

static char *process_labels(const Process *process, const char *name, const char *value) {
  g_autofree char *of_run = run_labels(process->run);
  g_autofree char *of_process = labels_with(of_run, "process", process->name);
  return labels_with(of_process, name, value);
}

static double bucket_mean(const Histogram *histogram, uint32_t index) {
  return histogram->sums[index] / (double)MAX(histogram->buckets[index].count, 1);
}

static double count_up_to(const Histogram *histogram, double bound) {
  double count = 0;
  for (uint32_t i = 0; i < histogram->bucket_count && bucket_mean(histogram, i) <= bound; i++)
    count += (double)histogram->buckets[i].count;
  return count;
}

// An iteration of length d makes the events of its first d - bound wait longer than the bound.
static void add_delay(Metrics *metrics, const char *labels, const LoopFigures *figures) {
  const Histogram *iterations = &figures->iterations;
  for (size_t bound = 0; bound < G_N_ELEMENTS(SECOND_BOUNDS); bound++) {
    double within = seconds(figures->observed_ns);
    for (uint32_t i = 0; i < iterations->bucket_count; i++)
      within -=
          (double)iterations->buckets[i].count * MAX(seconds(bucket_mean(iterations, i)) - SECOND_BOUNDS[bound], 0);
    metrics_add_bucket(metrics, METRIC_DELAY, labels, SECOND_BOUNDS[bound], MAX(within, 0));
  }
  double sum = 0;
  for (uint32_t i = 0; i < iterations->bucket_count; i++)
    sum += seconds(iterations->sums[i]) * seconds(bucket_mean(iterations, i)) / 2;
  metrics_add_to_sum(metrics, METRIC_DELAY, labels, sum);
}

static void group_free(void *data) {
  LoopGroup *group = data;
  histogram_clear(&group->figures.iterations);
  g_free(group->labels);
  g_free(group);
}

static LoopGroup *join_group(GPtrArray *groups, GHashTable *by_labels, const Loop *loop) {
  g_autofree char *labels = process_labels(loop->process, "role", ROLE_NAMES[loop->role]);
  LoopGroup *group = g_hash_table_lookup(by_labels, labels);
  if (!group) {
    group = g_new0(LoopGroup, 1);
    group->labels = g_steal_pointer(&labels);
    g_hash_table_insert(by_labels, group->labels, group);
    g_ptr_array_add(groups, group);
  }
  LoopFigures *sum = &group->figures;
  group->loops++;
  sum->observed_ns += loop->figures.observed_ns;
  sum->busy_ns += loop->figures.busy_ns;
  sum->block_count += loop->figures.block_count;
  sum->blocked_ns += loop->figures.blocked_ns;
  sum->max_block_ns = MAX(sum->max_block_ns, loop->figures.max_block_ns);
  histogram_merge(&sum->iterations, &loop->figures.iterations);
  return group;
}

static void add_group(Metrics *metrics, LoopGroup *group) {
  const LoopFigures *figures = &group->figures;
  const char *labels = group->labels;
  metrics_add(metrics, METRIC_LOOPS, labels, group->loops);
  metrics_add(metrics, METRIC_OBSERVED, labels, seconds(figures->observed_ns));
  metrics_add(metrics, METRIC_BUSY, labels, seconds(figures->busy_ns));
  metrics_add(metrics, METRIC_UTILIZATION, labels, (double)figures->busy_ns / (double)MAX(figures->observed_ns, 1));
  metrics_add(metrics, METRIC_ITERATIONS, labels, (double)figures->iterations.count);
  add_delay(metrics, labels, figures);
  metrics_add(metrics, METRIC_BLOCKS, labels, (double)figures->block_count);
  metrics_add(metrics, METRIC_BLOCKED, labels, seconds(figures->blocked_ns));
  metrics_add(metrics, METRIC_LONGEST_BLOCK, labels, seconds(figures->max_block_ns));
  metrics_add(metrics, METRIC_GROWING_BLOCK, labels, 0);
  // All start at 0, as increase() does not see a series' first value.
  for (Cause cause = 0; cause < CAUSE_COUNT; cause++) {
    g_autofree char *of_cause = labels_with(labels, "cause", CAUSE_NAMES[cause]);
    group->by_cause[cause] = metrics_add(metrics, METRIC_CAUSE_BLOCKED, of_cause, 0);
  }
}

static TimeSeries *series_of_finding(Metrics *metrics, const Block *block) {
  const Process *process = block->loop->process;
  const Frame *culprit = block->finding->blame.culprit;
  g_autofree char *name = culprit ? frame_name(culprit) : NULL;
  g_autofree char *of_finding = process_labels(process, "finding", block->finding->id);
  g_autofree char *of_function = labels_with(of_finding, "function", name);
  g_autofree char *labels = labels_with(of_function, "file", culprit ? culprit->file ?: culprit->module : NULL);
  return metrics_add(metrics, METRIC_FINDING_BLOCKED, labels, 0);
}

static void add_blocks(Metrics *metrics, const Report *report, LoopGroup *const *group_of_loop, bool is_live) {
  g_autoptr(GPtrArray) largest = report_ranked_findings(report);
  g_ptr_array_set_size(largest, MIN(largest->len, MAX_FINDINGS));
  for (guint i = 0; i < report->blocks->len; i++) {
    const Block *block = report->blocks->pdata[i];
    LoopGroup *group = group_of_loop[block->loop->id];
    if (block->stage != STAGE_RUNNING)
      continue;
    if (block->growing)
      metrics_add(metrics, METRIC_GROWING_BLOCK, group->labels, seconds(block->duration_ns));
    // Its stage, cause and finding may yet change, and a counter cannot take back what it was given.
    if (block->growing && is_live) {
      metrics_add(metrics, METRIC_BLOCKS, group->labels, -1);
      metrics_add(metrics, METRIC_BLOCKED, group->labels, -seconds(block->duration_ns));
      continue;
    }
    group->by_cause[block->blame->cause]->value += seconds(block->tally.total_ns);
    guint rank;
    if (finding_is_counted(block->finding) && g_ptr_array_find(largest, block->finding, &rank)) {
      group->by_rank[rank] = group->by_rank[rank] ?: series_of_finding(metrics, block);
      group->by_rank[rank]->value += seconds(block->tally.total_ns);
    }
  }
}

static void add_loops(Metrics *metrics, const Report *report, bool is_live) {
  g_autoptr(GPtrArray) groups = g_ptr_array_new_with_free_func(group_free);
  g_autoptr(GHashTable) by_labels = g_hash_table_new(g_str_hash, g_str_equal);
  g_autofree LoopGroup **group_of_loop = g_new0(LoopGroup *, report->loops->len);
  for (guint i = 0; i < report->loops->len; i++)
    if (((const Loop *)report->loops->pdata[i])->role != ROLE_HELPER)
      group_of_loop[i] = join_group(groups, by_labels, report->loops->pdata[i]);
  for (guint i = 0; i < groups->len; i++)
    add_group(metrics, groups->pdata[i]);
  add_blocks(metrics, report, group_of_loop, is_live);
}

static void add_pool(Metrics *metrics, const Pool *pool) {
  g_autofree char *labels = process_labels(pool->process, "pool", pool->kind);
  metrics_add(metrics, METRIC_POOL_THREADS, labels, pool->size);
  metrics_add(metrics, METRIC_POOL_JOBS, labels, (double)pool->all.jobs);
  metrics_add(metrics, METRIC_POOL_UNFINISHED, labels, (double)pool->unfinished);
  metrics_add(metrics, METRIC_POOL_MAX_DEPTH, labels, (double)pool->depth.max);
  for (size_t i = 0; i < G_N_ELEMENTS(DEPTH_BOUNDS); i++)
    metrics_add_bucket(metrics, METRIC_POOL_DEPTH, labels, DEPTH_BOUNDS[i],
                       seconds(count_up_to(&pool->depth, DEPTH_BOUNDS[i])));
  metrics_add_to_sum(metrics, METRIC_POOL_DEPTH, labels, seconds(histogram_sum(&pool->depth)));

  // Waits that are not known must not read as none.
  const Histogram *waits = &pool->all.wait_ns;
  if (pool->sampled && waits->count == 0 && pool->max_wait_ns == 0)
    return;
  metrics_add(metrics, METRIC_POOL_MAX_WAIT, labels, seconds(pool->max_wait_ns));
  for (size_t i = 0; i < G_N_ELEMENTS(SECOND_BOUNDS); i++)
    metrics_add_bucket(metrics, METRIC_POOL_WAIT, labels, SECOND_BOUNDS[i],
                       count_up_to(waits, SECOND_BOUNDS[i] * NS_PER_S));
  metrics_add_to_sum(metrics, METRIC_POOL_WAIT, labels, seconds(histogram_sum(waits)));
}

static void add_runs(Metrics *metrics, const Report *report) {
  g_autofree char *labels = NULL;
  for (guint i = report->runs->len; i--;) {
    const Run *run = report->runs->pdata[i];
    g_free(labels);
    labels = run_labels(run);
    metrics_add(metrics, METRIC_RUN_COMPLETE, labels, run->complete);
    metrics_add(metrics, METRIC_THRESHOLD, labels, seconds(run->header.threshold_ns));
  }
  // Gaps are not kept by run.
  for (GapKind kind = 0; kind < GAP_KIND_COUNT; kind++) {
    g_autofree char *of_kind = labels_with(report->runs->len == 1 ? labels : "", "kind", GAP_KIND_NAMES[kind]);
    TimeSeries *series = metrics_add(metrics, METRIC_GAPS, of_kind, 0);
    for (guint i = 0; i < report->gaps->len; i++)
      series->value += ((const Gap *)report->gaps->pdata[i])->kind == kind;
  }
}

PrometheusHistory *prometheus_history_new(void) {
  return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

void prometheus_write_next(const Report *report, PrometheusHistory *history, FILE *out) {
  g_autoptr(Metrics) metrics = metrics_new();
  add_runs(metrics, report);
  add_loops(metrics, report, history != NULL);
  for (guint i = 0; i < report->pools->len; i++)
    add_pool(metrics, report->pools->pdata[i]);
  metrics_write(metrics, history, out);
}

void prometheus_write(const Report *report, FILE *out) {
  prometheus_write_next(report, NULL, out);
}
