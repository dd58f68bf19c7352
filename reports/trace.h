// Chrome's trace event JSON, for Perfetto: a track for each loop with its blocks and, under them, their samples; and
// counters for utilization and the pools.
#pragma once

#include <stdio.h>

#include "model/report.h"

void trace_write(const Report *report, FILE *out);
