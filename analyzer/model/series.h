// Builds a Series in bounded memory: whenever it would outgrow its points, its step doubles.
#pragma once

#include "model/report.h"

typedef struct {
  Series sums; // each mean is still the value's integral over the step
  uint64_t first_ns;
  uint64_t last_ns;
  uint32_t max_points; // 0 keeps nothing
} SeriesBuilder;

// Spreads the integral, in value times nanoseconds, evenly over the stretch.
void series_add(SeriesBuilder *builder, uint64_t start_ns, uint64_t end_ns, double integral, double max);
SeriesBuilder series_copy(const SeriesBuilder *builder);
// Takes the builder's points, which the caller frees.
Series series_finish(SeriesBuilder builder, uint64_t shift_ns);
