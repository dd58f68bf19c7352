// Prometheus' text format. Loops and pools are summed by host, run and process name, so that a server that keeps
// forking has a bounded number of series, and two runs on one host have none in common.
#pragma once

#include <stdio.h>

#include "model/report.h"

void prometheus_write(const Report *report, FILE *out);

// For a file that is rewritten as the run goes: a block is counted once it has ended. Other figures may still fall,
// which Prometheus would take for a restart, so a history holds each counter at the highest that it has been.
typedef GHashTable PrometheusHistory;
PrometheusHistory *prometheus_history_new(void); // free it with g_hash_table_unref
void prometheus_write_next(const Report *report, PrometheusHistory *history, FILE *out);
