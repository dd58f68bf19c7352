// Blocked time by stack: what pprof, folded stacks, the trace and the flame graph have in common.
#pragma once

#include "model/report.h"

// Samples that cover the whole block: its own, or, where it has none, one that is made in `spare`.
const Sample *block_samples(const Block *block, Sample *spare, uint32_t *count);

// What a sample weighs in a profile, where a block may stand for several.
uint64_t sample_profile_ns(const Block *block, const Sample *sample);

// Why a finding does not count toward the summary: "worker thread", "startup" or "shutdown". NULL when it counts.
const char *finding_apart(const Finding *finding);

// A made-up frame, such as "[gc]", for time that is not the fault of the code on the stack, or that has no stack.
// NULL for any other.
const Frame *sample_remark(const Block *block, const Sample *sample);

typedef struct {
  const Process *process;
  const Finding *finding;
  const Stack *stack;  // may be NULL
  const Frame *remark; // may be NULL
  Cause cause;
  uint64_t samples;
  uint64_t blocked_ns;
} ProfileEntry;

// Sums the samples that agree in all but their figures. The caller frees the array, which owns the entries.
GPtrArray *profile_entries(const Report *report);

// Replaces the array's content with the entry's frames, outermost first. Time that the summary does not count lies
// under a made-up frame, such as "[startup]".
void profile_entry_frames(const ProfileEntry *entry, GPtrArray *frames);
