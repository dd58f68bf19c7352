// The functions that could be a block's culprit, and the share of it that each was on the stack for.
#pragma once

#include "recording/records.h"

// A frame of a lower tier is blamed before one of a higher: the user's code first, and within each origin, a runtime's
// language before native code.
enum { TIER_COUNT = 2 * ORIGIN_COUNT };
static inline unsigned frame_tier(const Frame *frame) {
  return 2 * frame->origin + (frame->language == LANGUAGE_NATIVE);
}

// The innermost frame of the stack's lowest tier, or -1. Accepts NULL.
int stack_culprit_index(const Stack *stack);

typedef struct {
  uint64_t key; // function_key
  uint64_t weight_ns;
  uint64_t samples;
} Suspect;

typedef struct {
  unsigned tier;
  const Sample **witnesses; // the samples that decide
  uint32_t witness_count;
  uint64_t weight_ns; // theirs
  uint64_t samples;
  double worth;      // of a sample, up to 1: those of a thread that waits for a core repeat one another
  Suspect *suspects; // every function of the tier on their stacks, by key
  uint32_t suspect_count;
} Suspects;

Suspects suspects_of(const BlockRecord *block);
void suspects_clear(Suspects *suspects);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Suspects, suspects_clear)

// NULL for a frame of another tier.
const Suspect *suspects_find(const Suspects *suspects, const Frame *frame);

// A little over half, so that a block of two equal parts does not blame now one and now the other.
static inline bool is_most(uint64_t part, uint64_t whole) {
  return (double)part >= 0.55 * (double)whole;
}
