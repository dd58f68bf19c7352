// Splits an episode where its stage changes.
#pragma once

#include "record/scribe/episode.h"

typedef struct {
  Stage stage;
  uint64_t start_ns;
  uint64_t end_ns;
  guint first; // its moments
  guint end;
} Part;

// Returns the parts that are blocks.
GArray *parts_find(const Episode *episode, const Outcome *outcome, const LoopFacts *facts);

// The time that a moment stands for. A part's moments add up to the part.
uint64_t parts_weight_ns(const Episode *episode, const Part *part, guint moment);
