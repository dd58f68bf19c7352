#include "recording/histogram.h"

#include <math.h>
#include <string.h>

#include "common/buckets.h"

enum { GROWTH_STEP = 8 };

static uint32_t position_of(const Histogram *histogram, uint32_t bucket) {
  uint32_t low = 0;
  for (uint32_t high = histogram->bucket_count; low < high;) {
    uint32_t middle = (low + high) / 2;
    if (histogram->buckets[middle].bucket < bucket)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

static void insert_bucket(Histogram *histogram, uint32_t at, uint32_t bucket) {
  uint32_t size = histogram->bucket_count++;
  if (size % GROWTH_STEP == 0) {
    histogram->buckets = g_renew(BucketCount, histogram->buckets, size + GROWTH_STEP);
    histogram->sums = g_renew(double, histogram->sums, size + GROWTH_STEP);
  }
  memmove(histogram->buckets + at + 1, histogram->buckets + at, (size - at) * sizeof *histogram->buckets);
  memmove(histogram->sums + at + 1, histogram->sums + at, (size - at) * sizeof *histogram->sums);
  histogram->buckets[at] = (BucketCount){.bucket = bucket};
  histogram->sums[at] = 0;
}

static void add_to_bucket(Histogram *histogram, BucketCount added, double sum) {
  if (!added.count)
    return;
  uint32_t at = position_of(histogram, added.bucket);
  if (at == histogram->bucket_count || histogram->buckets[at].bucket != added.bucket)
    insert_bucket(histogram, at, added.bucket);
  histogram->buckets[at].count += added.count;
  histogram->sums[at] += sum;
  histogram->count += added.count;
}

void histogram_add(Histogram *histogram, uint64_t value, uint64_t count) {
  add_to_bucket(histogram, (BucketCount){bucket_of(value), count}, (double)value * (double)count);
  histogram->max = MAX(histogram->max, value);
}

static double estimate_sum(BucketCount entry, uint64_t max) {
  double low = (double)bucket_floor(entry.bucket);
  if (entry.bucket == bucket_of(max))
    return (double)max + (low + (double)max) / 2 * (double)(entry.count - 1);
  return (low + (double)bucket_floor(entry.bucket + 1) - 1) / 2 * (double)entry.count;
}

void histogram_add_distribution(Histogram *histogram, const Distribution *distribution, double share) {
  for (uint32_t i = 0; i < distribution->bucket_count; i++) {
    BucketCount entry = distribution->buckets[i];
    entry.count = count_share(entry.count, share);
    add_to_bucket(histogram, entry, estimate_sum(entry, distribution->max));
  }
  histogram->max = MAX(histogram->max, distribution->max);
}

void histogram_merge(Histogram *histogram, const Histogram *other) {
  for (uint32_t i = 0; i < other->bucket_count; i++)
    add_to_bucket(histogram, other->buckets[i], other->sums[i]);
  histogram->max = MAX(histogram->max, other->max);
}

void histogram_clear(Histogram *histogram) {
  g_free(histogram->buckets);
  g_free(histogram->sums);
  *histogram = (Histogram){0};
}

Distribution histogram_distribution(const Histogram *histogram) {
  return (Distribution){histogram->buckets, histogram->bucket_count, histogram->max};
}

double histogram_sum(const Histogram *histogram) {
  double sum = 0;
  for (uint32_t i = 0; i < histogram->bucket_count; i++)
    sum += histogram->sums[i];
  return sum;
}

uint64_t histogram_quantile(const Histogram *histogram, double quantile) {
  double rank = MAX(1, ceil(quantile * (double)histogram->count));
  if (rank >= (double)histogram->count)
    return histogram->max;
  double seen = 0;
  for (uint32_t i = 0; i < histogram->bucket_count; i++) {
    double count = (double)histogram->buckets[i].count;
    seen += count;
    if (seen >= rank)
      return (uint64_t)MIN(round(histogram->sums[i] / count), (double)histogram->max);
  }
  return histogram->max;
}
