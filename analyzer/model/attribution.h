// Who is to blame for one block, and why.
#pragma once

#include "model/suspects.h"
#include "recording/times.h"

// Whatever is not known is NULL.
typedef struct {
  const Frame *culprit;    // NULL too when no code is to blame: causes gc, cpu_starved and stopped
  const Frame *dependency; // the library function that the culprit called
  const Frame *under;      // the nearest caller with a name, when the culprit has none
  const Stack *stack;      // the heaviest one through the culprit's line
  const char *operation;   // NULL for the culprit's own code
  const char *call;
  const char *target;
  const char *phase;
  Cause cause;
  bool throttled;         // the cause is cpu_starved, and a cgroup's quota is the reason
  bool has_other_targets; // much of the call's time went to them
  bool tentative;         // so few samples chose the culprit that other blocks may show its caller to be the real one
} Attribution;

static inline bool sample_is_waiting(const Sample *sample) {
  return sample->cause != CAUSE_CPU && sample->cause != CAUSE_GC && sample->cause != CAUSE_UNKNOWN;
}

// Whether one target has so much of a call's time that the others go unsaid.
static inline bool target_stands_alone(uint64_t target_ns, uint64_t call_ns) {
  return (double)target_ns >= 0.8 * (double)call_ns;
}

// The result borrows its stack and text from the block. Keeps nothing, and is safe to call from any thread.
Attribution block_attribute(const BlockRecord *block, uint64_t threshold_ns);
// The same, for a caller that has the suspects already.
Attribution block_attribute_among(const BlockRecord *block, const Suspects *suspects, uint64_t threshold_ns);

// The same for all blocks of one stage with the same culprit and operation.
uint32_t block_class(const BlockRecord *block, uint64_t threshold_ns);

// Blames a caller on the stack in the culprit's place.
void attribution_move_to(Attribution *blame, uint32_t frame_index);

// The frame to name for a stack that stands alone, such as a call's or a submitter's. Accepts NULL.
const Frame *stack_culprit(const Stack *stack);
