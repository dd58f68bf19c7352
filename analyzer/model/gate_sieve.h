// Stands between a recording and the model, and takes out of each block what is not to be judged: a test runner's own
// work, and what allow rules accept. It works sample by sample, so a regression cannot hide in a block that is mostly
// allowed. What remains, if it is still a block, gets its own culprit.
//
// In a process that runs tests, each test's part of a block is a block of its own.
#pragma once

#include "model/gate_rules.h"
#include "model/gate_scope.h"

// What was taken out, of how many blocks.
typedef struct {
  uint64_t blocks;
  uint64_t total_ns;
  uint64_t max_ns;
} Removal;

static inline void removal_add(Removal *removal, uint64_t blocks, uint64_t total_ns, uint64_t max_ns) {
  *removal = (Removal){removal->blocks + blocks, removal->total_ns + total_ns, MAX(removal->max_ns, max_ns)};
}

typedef struct Sieve Sieve;

// Borrows the scope and `rules`, an array of AllowRule.
Sieve *sieve_new(const Scope *scope, const GArray *rules);
void sieve_free(Sieve *sieve);
Sink sieve_sink(Sieve *sieve, Sink next);

// Call it after the last record, and before asking what was taken out.
void sieve_finish(Sieve *sieve);
Removal sieve_runner_work(const Sieve *sieve);
// The blocks that were divided among tests whose runner does not show their borders.
Removal sieve_divided(const Sieve *sieve);
// The most time between samples at the end of a block that had some, which is where its tests would be.
uint64_t sieve_runner_step_ns(const Sieve *sieve);
Removal sieve_accepted(const Sieve *sieve, guint rule);
// It may have accepted nothing all the same, for its ceiling or because an earlier rule did.
bool sieve_rule_matched(const Sieve *sieve, guint rule);
