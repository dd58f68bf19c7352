#include "reports/metrics.h"

#include <math.h>

#include "reports/wording.h"

// How the values of one series combine. Those from COUNTER on only ever rise.
typedef enum { SUM, HIGHEST, COUNTER, HISTOGRAM } Kind;

static const struct {
  const char *name;
  Kind kind;
  const char *help;
} METRICS[METRIC_COUNT] = {
    [METRIC_RUN_COMPLETE] = {"run_complete", HIGHEST, "1 once the run has ended and its recording is whole."},
    [METRIC_THRESHOLD] = {"threshold_seconds", HIGHEST, "An iteration at least this long is a block."},
    [METRIC_GAPS] = {"gaps", SUM, "Things that could not be measured; the report gives their remedies."},
    [METRIC_LOOPS] = {"loops", SUM, "Event loops seen."},
    [METRIC_OBSERVED] = {"loop_observed_seconds_total", COUNTER, "Time for which the loops were watched."},
    [METRIC_BUSY] = {"loop_busy_seconds_total", COUNTER, "Time that the loops spent outside their wait."},
    [METRIC_UTILIZATION] = {"loop_utilization_ratio", HIGHEST, "Busy time over observed time, since the start."},
    [METRIC_ITERATIONS] = {"loop_iterations_total", COUNTER, "Iterations of the loops."},
    [METRIC_DELAY] = {"loop_delay_seconds", HISTOGRAM,
                      "Wait of an event that arrives at a random instant; counts are seconds."},
    [METRIC_BLOCKS] = {"blocks_total", COUNTER, "Blocks, without those of startup and shutdown."},
    [METRIC_BLOCKED] = {"blocked_seconds_total", COUNTER, "Time in those blocks."},
    [METRIC_LONGEST_BLOCK] = {"longest_block_seconds", HIGHEST, "The longest of those blocks."},
    [METRIC_GROWING_BLOCK] = {"growing_block_seconds", HIGHEST, "The length so far of a block that is going on."},
    [METRIC_CAUSE_BLOCKED] = {"cause_blocked_seconds_total", COUNTER, "Blocked time by cause."},
    [METRIC_FINDING_BLOCKED] = {"finding_blocked_seconds_total", COUNTER, "Blocked time of the largest findings."},
    [METRIC_POOL_THREADS] = {"pool_threads", SUM, "Size of the thread pools."},
    [METRIC_POOL_JOBS] = {"pool_jobs_total", COUNTER, "Jobs submitted."},
    [METRIC_POOL_UNFINISHED] = {"pool_unfinished_jobs", SUM, "Jobs queued or running at the last look."},
    [METRIC_POOL_DEPTH] = {"pool_queue_depth", HISTOGRAM, "Queued jobs that no worker could take; counts are seconds."},
    [METRIC_POOL_MAX_DEPTH] = {"pool_max_queue_depth", HIGHEST, "The greatest queue depth."},
    [METRIC_POOL_WAIT] = {"pool_queue_wait_seconds", HISTOGRAM, "Time from a job's submission to its start."},
    [METRIC_POOL_MAX_WAIT] = {"pool_longest_queue_wait_seconds", HIGHEST,
                              "The longest wait, of jobs still queued too."},
};

struct Metrics {
  GPtrArray *series[METRIC_COUNT]; // in the order of their first value
  GHashTable *by_name;
};

static void series_free(void *series) {
  g_free(((TimeSeries *)series)->name);
  g_free(series);
}

Metrics *metrics_new(void) {
  Metrics *metrics = g_new(Metrics, 1);
  metrics->by_name = g_hash_table_new(g_str_hash, g_str_equal);
  for (Metric metric = 0; metric < METRIC_COUNT; metric++)
    metrics->series[metric] = g_ptr_array_new_with_free_func(series_free);
  return metrics;
}

void metrics_free(Metrics *metrics) {
  g_hash_table_unref(metrics->by_name);
  for (Metric metric = 0; metric < METRIC_COUNT; metric++)
    g_ptr_array_unref(metrics->series[metric]);
  g_free(metrics);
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

TimeSeries *metrics_add(Metrics *metrics, Metric metric, const char *labels, double value) {
  TimeSeries *series = series_of(metrics, metric, "", labels);
  series->value = METRICS[metric].kind == HIGHEST ? MAX(series->value, value) : series->value + value;
  return series;
}

char *labels_with(const char *labels, const char *name, const char *value) {
  g_autofree char *safe = terminal_safe(value);
  g_autoptr(GString) escaped = g_string_new(safe);
  g_string_replace(escaped, "\\", "\\\\", 0);
  g_string_replace(escaped, "\"", "\\\"", 0);
  return g_strdup_printf("%s%s%s=\"%s\"", labels, *labels ? "," : "", name, escaped->str);
}

void metrics_add_bucket(Metrics *metrics, Metric metric, const char *labels, double bound, double count) {
  char text[G_ASCII_DTOSTR_BUF_SIZE];
  g_autofree char *bounded =
      labels_with(labels, "le", isinf(bound) ? "+Inf" : g_ascii_formatd(text, sizeof text, "%g", bound));
  series_of(metrics, metric, "_bucket", bounded)->value += count;
  if (isinf(bound))
    series_of(metrics, metric, "_count", labels)->value += count;
}

void metrics_add_to_sum(Metrics *metrics, Metric metric, const char *labels, double value) {
  series_of(metrics, metric, "_sum", labels)->value += value;
}

static double highest_so_far(GHashTable *history, const TimeSeries *series) {
  double *highest = g_hash_table_lookup(history, series->name);
  if (!highest) {
    highest = g_new0(double, 1);
    g_hash_table_insert(history, g_strdup(series->name), highest);
  }
  return *highest = MAX(*highest, series->value);
}

static void write_metric(Metric metric, const GPtrArray *all, GHashTable *history, FILE *out) {
  const char *name = METRICS[metric].name;
  Kind kind = METRICS[metric].kind;
  const char *type = kind == HISTOGRAM ? "histogram" : kind == COUNTER ? "counter" : "gauge";
  if (all->len)
    fprintf(out, "# HELP loopspy_%s %s\n# TYPE loopspy_%s %s\n", name, METRICS[metric].help, name, type);
  for (guint i = 0; i < all->len; i++) {
    const TimeSeries *series = all->pdata[i];
    double value = kind >= COUNTER && history ? highest_so_far(history, series) : series->value;
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    fprintf(out, "%s %s\n", series->name, g_ascii_formatd(text, sizeof text, "%.13g", value));
  }
}

void metrics_write(const Metrics *metrics, GHashTable *highest, FILE *out) {
  for (Metric metric = 0; metric < METRIC_COUNT; metric++)
    write_metric(metric, metrics->series[metric], highest, out);
}
