// Allow rules: which blocks a team has chosen to live with.
#pragma once

#include "model/report.h"

// All that is set must match. Text may hold the wildcards * and ?.
typedef struct {
  const char *function; // of any frame; "save" matches "Store.save" and "store::save" too
  const char *file;     // of the same frame: the end of its path, a folder in its path, or its module
  uint32_t fingerprint; // of the same frame, for a function without a name; a stripped one has its address
  const char *call;     // the operation, the libc call, or a function that is not the user's
  const char *pool;     // its kind; the rule is then about the jobs that hold a pool, and `call` is their kind
  Cause cause;
  const char *reason;
  uint64_t ceiling_ns;        // the most that it accepts of one block; 0 for any
  uint64_t callee_ceiling_ns; // the most that it accepts of one thing that the frame calls, but for `call`; 0 for any
} AllowRule;

typedef struct {
  bool matches;
  uint64_t callee; // stands for what the frame called, if the rule has a ceiling on that; or else 0
} RuleMatch;

uint32_t rule_fingerprint_of(const Frame *frame);

// Leaves the cause aside.
RuleMatch rule_match_code(const AllowRule *rule, const Sample *sample);
bool rule_matches_cause(const AllowRule *rule, const Sample *sample, const BlockRecord *block);

// Whether it matches what a block is blamed on.
bool rule_matches_blame(const AllowRule *rule, const Attribution *blame);

bool rule_matches_jobs(const AllowRule *rule, const Pool *pool, const JobGroup *jobs);

static inline bool rule_admits(const AllowRule *rule, uint64_t duration_ns) {
  return !rule->ceiling_ns || duration_ns <= rule->ceiling_ns;
}
