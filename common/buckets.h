// The histogram scale that the library, the recording and the reports share: exact below 32, then 16 buckets to
// each doubling. It is part of the recording's format.
#pragma once

#include <stdint.h>

enum { BUCKET_BITS = 4, BUCKETS_PER_DOUBLING = 1 << BUCKET_BITS, BUCKET_COUNT = 44 * BUCKETS_PER_DOUBLING };

static inline unsigned bucket_of(uint64_t value) {
  unsigned shift = 63 - BUCKET_BITS - (unsigned)__builtin_clzll(value | BUCKETS_PER_DOUBLING);
  uint64_t bucket = ((uint64_t)shift << BUCKET_BITS) + (value >> shift);
  return bucket < BUCKET_COUNT ? (unsigned)bucket : BUCKET_COUNT - 1;
}

// The smallest value that falls in the bucket.
static inline uint64_t bucket_floor(unsigned bucket) {
  if (bucket < 2 * BUCKETS_PER_DOUBLING)
    return bucket;
  return (uint64_t)(BUCKETS_PER_DOUBLING + bucket % BUCKETS_PER_DOUBLING) << (bucket / BUCKETS_PER_DOUBLING - 1);
}
