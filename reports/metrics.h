// The metrics that loopspy has, and their text in Prometheus' format. prometheus.c gives them their values.
#pragma once

#include <glib.h>
#include <stdio.h>

typedef enum {
  METRIC_RUN_COMPLETE,
  METRIC_THRESHOLD,
  METRIC_GAPS,
  METRIC_LOOPS,
  METRIC_OBSERVED,
  METRIC_BUSY,
  METRIC_UTILIZATION,
  METRIC_ITERATIONS,
  METRIC_DELAY,
  METRIC_BLOCKS,
  METRIC_BLOCKED,
  METRIC_LONGEST_BLOCK,
  METRIC_GROWING_BLOCK,
  METRIC_CAUSE_BLOCKED,
  METRIC_FINDING_BLOCKED,
  METRIC_POOL_THREADS,
  METRIC_POOL_JOBS,
  METRIC_POOL_UNFINISHED,
  METRIC_POOL_DEPTH,
  METRIC_POOL_MAX_DEPTH,
  METRIC_POOL_WAIT,
  METRIC_POOL_MAX_WAIT,
  METRIC_COUNT
} Metric;

typedef struct {
  char *name; // with its labels
  double value;
} TimeSeries;

typedef struct Metrics Metrics;

Metrics *metrics_new(void);
void metrics_free(Metrics *metrics);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Metrics, metrics_free)

// Returns the labels, which may be "", with one more. The value may be any text, or NULL.
char *labels_with(const char *labels, const char *name, const char *value);

// Values with the same labels add up or, for a maximum, the highest holds.
TimeSeries *metrics_add(Metrics *metrics, Metric metric, const char *labels, double value);
// A histogram's bounds are given in rising order, up to INFINITY, each with the count of all that is within it.
void metrics_add_bucket(Metrics *metrics, Metric metric, const char *labels, double bound, double count);
void metrics_add_to_sum(Metrics *metrics, Metric metric, const char *labels, double value);

// `highest` maps the names of counters to the highest doubles written so far, and owns both. It may be NULL.
void metrics_write(const Metrics *metrics, GHashTable *highest, FILE *out);
