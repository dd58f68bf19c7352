#include "model/series.h"

#include <string.h>

#include "common/units.h"

static const uint64_t FIRST_STEP_NS = 100 * NS_PER_MS;

static void add_to_point(SeriesPoint *point, double integral, double max) {
  point->mean += integral;
  point->max = MAX(point->max, max);
}

static void cover(SeriesBuilder *builder) {
  Series old = builder->sums;
  uint64_t step_ns = MAX(old.step_ns, FIRST_STEP_NS);
  while ((builder->last_ns - 1) / step_ns - builder->first_ns / step_ns >= builder->max_points)
    step_ns *= 2;
  uint64_t start_ns = builder->first_ns / step_ns * step_ns;
  Series new = {start_ns, step_ns, NULL, (uint32_t)((builder->last_ns - 1 - start_ns) / step_ns + 1)};
  if (new.start_ns == old.start_ns &&new.step_ns == old.step_ns) {
    new.points = g_renew(SeriesPoint, old.points, new.count);
    memset(new.points + old.count, 0, (new.count - old.count) * sizeof *new.points);
  } else {
    new.points = g_new0(SeriesPoint, new.count);
    for (uint32_t i = 0; i < old.count; i++)
      add_to_point(&new.points[(old.start_ns + i * old.step_ns - start_ns) / step_ns], old.points[i].mean,
                   old.points[i].max);
    g_free(old.points);
  }
  builder->sums = new;
}

void series_add(SeriesBuilder *builder, uint64_t start_ns, uint64_t end_ns, double integral, double max) {
  if (!builder->max_points || end_ns <= start_ns)
    return;
  builder->first_ns = builder->sums.count ? MIN(builder->first_ns, start_ns) : start_ns;
  builder->last_ns = MAX(builder->last_ns, end_ns);
  cover(builder);
  const Series *sums = &builder->sums;
  for (uint64_t at_ns = start_ns; at_ns < end_ns;) {
    uint64_t index = (at_ns - sums->start_ns) / sums->step_ns;
    uint64_t next_ns = MIN(end_ns, sums->start_ns + (index + 1) * sums->step_ns);
    add_to_point(&sums->points[index], integral * (double)(next_ns - at_ns) / (double)(end_ns - start_ns), max);
    at_ns = next_ns;
  }
}

SeriesBuilder series_copy(const SeriesBuilder *builder) {
  SeriesBuilder copy = *builder;
  copy.sums.points = g_memdup2(copy.sums.points, copy.sums.count * sizeof(SeriesPoint));
  return copy;
}

Series series_finish(SeriesBuilder builder, uint64_t shift_ns) {
  Series series = builder.sums;
  for (uint32_t i = 0; i < series.count; i++) {
    uint64_t start_ns = series.start_ns + i * series.step_ns;
    series.points[i].mean /=
        (double)(MIN(start_ns + series.step_ns, builder.last_ns) - MAX(start_ns, builder.first_ns));
  }
  series.start_ns += shift_ns;
  return series;
}
