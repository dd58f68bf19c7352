#include "reports/prometheus.h"

#include <math.h>

#include "common/units.h"
#include "recording/names.h"
#include "reports/wording.h"

typedef enum {
  RUN_COMPLETE,
  THRESHOLD,
  GAPS,
  LOOPS,
  OBSERVED,
  BUSY,
  UTILIZATION,
  ITERATIONS,
  DELAY,
  BLOCKS,
  BLOCKED,
  LONGEST_BLOCK,
  CAUSE_BLOCKED,
  FINDING_BLOCKED,
  POOL_THREADS,
  POOL_JOBS,
  POOL_UNFINISHED,
  POOL_DEPTH,
  POOL_MAX_DEPTH,
  POOL_WAIT,
  POOL_MAX_WAIT,
  METRIC_COUNT
} Metric;

// How the values of one series combine. Those from COUNTER on only ever rise.
typedef enum { SUM, HIGHEST, MEAN, COUNTER, HISTOGRAM } Kind;

static const struct {
  const char *name;
  Kind kind;
  const char *help;
} METRICS[METRIC_COUNT] = {
    [RUN_COMPLETE] = {"run_complete", HIGHEST, "1 once the run has ended and its recording is whole."},
    [THRESHOLD] = {"threshold_seconds", HIGHEST, "An iteration at least this long is a block."},
    [GAPS] = {"gaps", SUM, "Things that could not be measured; the report gives their remedies."},
    [LOOPS] = {"loops", SUM, "Event loops seen."},
    [OBSERVED] = {"loop_observed_seconds_total", COUNTER, "Time for which the loops were watched."},
    [BUSY] = {"loop_busy_seconds_total", COUNTER, "Time that the loops spent outside their wait."},
    [UTILIZATION] = {"loop_utilization_ratio", MEAN, "Busy time over observed time, since the start."},
    [ITERATIONS] = {"loop_iterations_total", COUNTER, "Iterations of the loops."},
    [DELAY] = {"loop_delay_seconds", HISTOGRAM,
               "Wait of an event that arrives at a random instant; counts are seconds."},
    [BLOCKS] = {"blocks_total", COUNTER, "Blocks, without those of startup and shutdown."},
    [BLOCKED] = {"blocked_seconds_total", COUNTER, "Time in those blocks."},
    [LONGEST_BLOCK] = {"longest_block_seconds", HIGHEST, "The longest of those blocks."},
    [CAUSE_BLOCKED] = {"cause_blocked_seconds_total", COUNTER, "Blocked time by cause."},
    [FINDING_BLOCKED] = {"finding_blocked_seconds_total", COUNTER, "Blocked time of the largest findings."},
    [POOL_THREADS] = {"pool_threads", SUM, "Size of the thread pools."},
    [POOL_JOBS] = {"pool_jobs_total", COUNTER, "Jobs submitted."},
    [POOL_UNFINISHED] = {"pool_unfinished_jobs", SUM, "Jobs queued or running at the last look."},
    [POOL_DEPTH] = {"pool_queue_depth", HISTOGRAM, "Queued jobs that no worker could take; counts are seconds."},
    [POOL_MAX_DEPTH] = {"pool_max_queue_depth", HIGHEST, "The greatest queue depth."},
    [POOL_WAIT] = {"pool_queue_wait_seconds", HISTOGRAM, "Time from a job's submission to its start."},
    [POOL_MAX_WAIT] = {"pool_longest_queue_wait_seconds", HIGHEST, "The longest wait, of jobs still queued too."},
};

enum { MAX_FINDINGS = 20 };
static const double SECOND_BOUNDS[] = {0,    0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1,
                                       0.25, 0.5,   1,      2.5,   5,    10,    30,   INFINITY};
// Each ends a bucket of common/buckets.h, so the counts are exact.
static const double DEPTH_BOUNDS[] = {0, 1, 3, 7, 15, 31, 63, 127, 255, 1023, 4095, 16383, INFINITY};

typedef struct {
  char *name; // with its labels
  double value;
  double weight;
} TimeSeries;

typedef struct {
  GPtrArray *series[METRIC_COUNT]; // in the order of their first value
  GHashTable *by_name;
} Metrics;

static double seconds(double duration_ns) {
  return duration_ns / NS_PER_S;
}

static void series_free(void *series) {
  g_free(((TimeSeries *)series)->name);
  g_free(series);
}

static TimeSeries *series_of(Metrics *metrics, Metric metric, const char *suffix, const char *labels) {
  g_autofree char *name = g_strconcat("loopspy_", METRICS[metric].name, suffix, "{", labels, "}", NULL);
  TimeSeries *series = g_hash_table_lookup(metrics->by_name, name);
  if (!series) {
    series = g_new0(TimeSeries, 1);
    series->name = g_steal_pointer(&name);
    g_hash_table_insert(metrics->by_name, series->name, series);
    g_ptr_array_add(metrics->series[metric], series);
  }
  return series;
}

static TimeSeries *add(Metrics *metrics, Metric metric, const char *labels, double value) {
  TimeSeries *series = series_of(metrics, metric, "", labels);
  series->value = METRICS[metric].kind == HIGHEST ? MAX(series->value, value) : series->value + value;
  return series;
}

static char *with_label(const char *labels, const char *name, const char *value) {
  g_autofree char *safe = terminal_safe(value);
  g_autoptr(GString) escaped = g_string_new(safe);
  g_string_replace(escaped, "\\", "\\\\", 0);
  g_string_replace(escaped, "\"", "\\\"", 0);
  return g_strdup_printf("%s%s%s=\"%s\"", labels, *labels ? "," : "", name, escaped->str);
}

static char *run_labels(const Run *run) {
  g_autofree char *host = with_label("", "host", run->header.host);
  g_autofree char *started = g_strdup_printf("%" G_GUINT64_FORMAT, run->header.started_unix_us);
  return with_label(host, "run", started);
}

static char *process_labels(const Process *process, const char *name, const char *value) {
  g_autofree char *of_run = run_labels(process->run);
  g_autofree char *of_process = with_label(of_run, "process", process->name);
  return with_label(of_process, name, value);
}

static void add_bucket(Metrics *metrics, Metric metric, const char *labels, double bound, double count) {
  char text[G_ASCII_DTOSTR_BUF_SIZE];
  g_autofree char *bounded =
      with_label(labels, "le", isinf(bound) ? "+Inf" : g_ascii_formatd(text, sizeof text, "%g", bound));
  series_of(metrics, metric, "_bucket", bounded)->value += count;
  if (isinf(bound))
    series_of(metrics, metric, "_count", labels)->value += count;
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
    add_bucket(metrics, DELAY, labels, SECOND_BOUNDS[bound], MAX(within, 0));
  }
  TimeSeries *sum = series_of(metrics, DELAY, "_sum", labels);
  for (uint32_t i = 0; i < iterations->bucket_count; i++)
    sum->value += seconds(iterations->sums[i]) * seconds(bucket_mean(iterations, i)) / 2;
}

static void add_loop(Metrics *metrics, const Loop *loop, TimeSeries *by_cause[CAUSE_COUNT]) {
  const LoopFigures *figures = &loop->figures;
  g_autofree char *labels = process_labels(loop->process, "role", ROLE_NAMES[loop->role]);
  add(metrics, LOOPS, labels, 1);
  add(metrics, OBSERVED, labels, seconds(figures->observed_ns));
  add(metrics, BUSY, labels, seconds(figures->busy_ns));
  add(metrics, UTILIZATION, labels, seconds(figures->busy_ns))->weight += seconds(figures->observed_ns);
  add(metrics, ITERATIONS, labels, (double)figures->iterations.count);
  add_delay(metrics, labels, figures);
  add(metrics, BLOCKS, labels, (double)figures->block_count);
  add(metrics, BLOCKED, labels, seconds(figures->blocked_ns));
  add(metrics, LONGEST_BLOCK, labels, seconds(figures->max_block_ns));
  // All start at 0, as increase() does not see a series' first value.
  for (Cause cause = 0; cause < CAUSE_COUNT; cause++) {
    g_autofree char *of_cause = with_label(labels, "cause", CAUSE_NAMES[cause]);
    by_cause[cause] = add(metrics, CAUSE_BLOCKED, of_cause, 0);
  }
}

static TimeSeries *series_of_finding(Metrics *metrics, const Block *block) {
  const Process *process = block->loop->process;
  const Frame *culprit = block->finding->blame.culprit;
  g_autofree char *name = culprit ? frame_name(culprit) : NULL;
  g_autofree char *of_finding = process_labels(process, "finding", block->finding->id);
  g_autofree char *of_function = with_label(of_finding, "function", name);
  g_autofree char *labels = with_label(of_function, "file", culprit ? culprit->file ?: culprit->module : NULL);
  return add(metrics, FINDING_BLOCKED, labels, 0);
}

static void add_loops(Metrics *metrics, const Report *report) {
  g_autofree struct {
    TimeSeries *by_cause[CAUSE_COUNT];
    TimeSeries *by_rank[MAX_FINDINGS];
  } *of_loop = g_malloc0_n(report->loops->len, sizeof *of_loop);
  for (guint i = 0; i < report->loops->len; i++)
    if (((const Loop *)report->loops->pdata[i])->role != ROLE_HELPER)
      add_loop(metrics, report->loops->pdata[i], of_loop[i].by_cause);

  g_autoptr(GPtrArray) largest = report_ranked_findings(report);
  g_ptr_array_set_size(largest, MIN(largest->len, MAX_FINDINGS));
  for (guint i = 0; i < report->blocks->len; i++) {
    const Block *block = report->blocks->pdata[i];
    if (block->stage != STAGE_RUNNING)
      continue;
    of_loop[block->loop->id].by_cause[block->blame->cause]->value += seconds(block->tally.total_ns);
    guint rank;
    if (finding_is_counted(block->finding) && g_ptr_array_find(largest, block->finding, &rank)) {
      TimeSeries **series = &of_loop[block->loop->id].by_rank[rank];
      *series = *series ?: series_of_finding(metrics, block);
      (*series)->value += seconds(block->tally.total_ns);
    }
  }
}

static void add_pool(Metrics *metrics, const Pool *pool) {
  g_autofree char *labels = process_labels(pool->process, "pool", pool->kind);
  add(metrics, POOL_THREADS, labels, pool->size);
  add(metrics, POOL_JOBS, labels, (double)pool->all.jobs);
  add(metrics, POOL_UNFINISHED, labels, (double)pool->unfinished);
  add(metrics, POOL_MAX_DEPTH, labels, (double)pool->depth.max);
  for (size_t i = 0; i < G_N_ELEMENTS(DEPTH_BOUNDS); i++)
    add_bucket(metrics, POOL_DEPTH, labels, DEPTH_BOUNDS[i], seconds(count_up_to(&pool->depth, DEPTH_BOUNDS[i])));
  series_of(metrics, POOL_DEPTH, "_sum", labels)->value += seconds(histogram_sum(&pool->depth));

  // Waits that are not known must not read as none.
  const Histogram *waits = &pool->all.wait_ns;
  if (pool->sampled && waits->count == 0 && pool->max_wait_ns == 0)
    return;
  add(metrics, POOL_MAX_WAIT, labels, seconds(pool->max_wait_ns));
  for (size_t i = 0; i < G_N_ELEMENTS(SECOND_BOUNDS); i++)
    add_bucket(metrics, POOL_WAIT, labels, SECOND_BOUNDS[i], count_up_to(waits, SECOND_BOUNDS[i] * NS_PER_S));
  series_of(metrics, POOL_WAIT, "_sum", labels)->value += seconds(histogram_sum(waits));
}

static void add_runs(Metrics *metrics, const Report *report) {
  g_autofree char *labels = NULL;
  for (guint i = report->runs->len; i--;) {
    const Run *run = report->runs->pdata[i];
    g_free(labels);
    labels = run_labels(run);
    add(metrics, RUN_COMPLETE, labels, run->complete);
    add(metrics, THRESHOLD, labels, seconds(run->header.threshold_ns));
  }
  // Gaps are not kept by run.
  for (GapKind kind = 0; kind < GAP_KIND_COUNT; kind++) {
    g_autofree char *of_kind = with_label(report->runs->len == 1 ? labels : "", "kind", GAP_KIND_NAMES[kind]);
    TimeSeries *series = add(metrics, GAPS, of_kind, 0);
    for (guint i = 0; i < report->gaps->len; i++)
      series->value += ((const Gap *)report->gaps->pdata[i])->kind == kind;
  }
}

static double highest_so_far(PrometheusHistory *history, const TimeSeries *series) {
  double *highest = g_hash_table_lookup(history, series->name);
  if (!highest) {
    highest = g_new0(double, 1);
    g_hash_table_insert(history, g_strdup(series->name), highest);
  }
  return *highest = MAX(*highest, series->value);
}

static void write_metric(Metric metric, const GPtrArray *all, PrometheusHistory *history, FILE *out) {
  const char *name = METRICS[metric].name;
  Kind kind = METRICS[metric].kind;
  const char *type = kind == HISTOGRAM ? "histogram" : kind == COUNTER ? "counter" : "gauge";
  if (all->len)
    fprintf(out, "# HELP loopspy_%s %s\n# TYPE loopspy_%s %s\n", name, METRICS[metric].help, name, type);
  for (guint i = 0; i < all->len; i++) {
    const TimeSeries *series = all->pdata[i];
    double value = kind >= COUNTER && history ? highest_so_far(history, series) : series->value;
    if (kind == MEAN)
      value = series->weight > 0 ? value / series->weight : 0;
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    fprintf(out, "%s %s\n", series->name, g_ascii_formatd(text, sizeof text, "%.13g", value));
  }
}

PrometheusHistory *prometheus_history_new(void) {
  return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

void prometheus_write_next(const Report *report, PrometheusHistory *history, FILE *out) {
  g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
  Metrics metrics = {.by_name = by_name};
  for (Metric metric = 0; metric < METRIC_COUNT; metric++)
    metrics.series[metric] = g_ptr_array_new_with_free_func(series_free);
  add_runs(&metrics, report);
  add_loops(&metrics, report);
  for (guint i = 0; i < report->pools->len; i++)
    add_pool(&metrics, report->pools->pdata[i]);

  for (Metric metric = 0; metric < METRIC_COUNT; metric++) {
    write_metric(metric, metrics.series[metric], history, out);
    g_ptr_array_unref(metrics.series[metric]);
  }
}

void prometheus_write(const Report *report, FILE *out) {
  prometheus_write_next(report, NULL, out);
}
