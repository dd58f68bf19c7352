// A histogram on the scale of common/buckets.h. All zeros is an empty one.
#pragma once

#include "recording/records.h"

typedef struct {
  BucketCount *buckets; // those that are not empty, in rising order
  double *sums;         // of each bucket's values: exact for those added singly, and estimated for a Distribution's
  uint32_t bucket_count;
  uint64_t count;
  uint64_t max; // exact
} Histogram;

void histogram_add(Histogram *histogram, uint64_t value, uint64_t count);
// Adds a share, from 0 to 1, of each count.
void histogram_add_distribution(Histogram *histogram, const Distribution *distribution, double share);
void histogram_merge(Histogram *histogram, const Histogram *other);
void histogram_clear(Histogram *histogram);

// Borrows the buckets.
Distribution histogram_distribution(const Histogram *histogram);
double histogram_sum(const Histogram *histogram);
// By nearest rank, for a quantile from 0 to 1; within 3% of the true value. 0 when empty.
uint64_t histogram_quantile(const Histogram *histogram, double quantile);

static inline uint64_t count_share(uint64_t count, double share) {
  return share >= 1 ? count : (uint64_t)((double)count * share + 0.5);
}
