// A block from which samples are being taken out, each with its share of the block's times.
#pragma once

#include "recording/times.h"

typedef struct {
  BlockRecord block; // what remains
  Sample *samples;   // block.samples, and ours
  TimeSplit *times;  // of each sample
} Remainder;

void remainder_init(Remainder *remainder, const BlockRecord *block);
// The samples from `first` up to `end` of another, as a block of their own.
void remainder_init_part(Remainder *part, const Remainder *whole, uint32_t first, uint32_t end);
void remainder_clear(Remainder *remainder);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Remainder, remainder_clear)

// Both are about the samples whose flag is set.
TimeSplit remainder_time_of(const Remainder *remainder, const bool *flags);
void remainder_remove(Remainder *remainder, const bool *flags);
