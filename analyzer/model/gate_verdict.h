// What the gate is asked, and what it answers: the plain data that its outputs read.
#pragma once

#include "model/diff.h"
#include "model/gate_sieve.h"

typedef enum { LIMIT_BLOCK, LIMIT_DELAY_P99, LIMIT_BLOCKED, LIMIT_QUEUE_DEPTH, LIMIT_QUEUE_WAIT, LIMIT_COUNT } LimitId;

// Amounts are nanoseconds, but for the queue depth.
typedef struct {
  const char *name; // "max-block"; NULL when the limit is not set
  uint64_t amount;
} Limit;

typedef struct {
  Limit limits[LIMIT_COUNT];
  Scope scope;
  GArray *rules;              // of AllowRule
  const char *config;         // the file that the rules are in, or would be
  const FindingSet *baseline; // may be NULL
  Tolerance tolerance;
} Policy;

// The lowest limit that is a duration, or UINT64_MAX.
uint64_t policy_finest_limit_ns(const Policy *policy);
// The time between samples that tells a slow test from the quick ones and the loading in the same iteration.
uint64_t policy_interval_ns(const Policy *policy);

// One way in which a limit is broken. It has a finding, a pool, or, when no block explains a delay, neither.
typedef struct {
  LimitId limit;
  uint64_t measured;
  const Process *process;
  const JudgedFinding *finding;
  const JudgedFinding *before; // the same finding in the baseline, if it is there
  const Contributor *newcomer; // that the baseline lacks, though it has the finding
  const AllowRule *outgrown;   // the rule that would accept the finding but for its ceiling
  const Pool *pool;
  const Starvation *starvation; // may be NULL
  uint64_t peak_before;         // the pool's in the baseline, or 0
} Breach;

// A reason why the run cannot pass, though it may have broken no limit.
typedef struct {
  char *cause;
  char *remedy;
  unsigned limits; // a bit for each LimitId that it concerns
} Doubt;

typedef struct {
  Removal removal;
  GPtrArray *processes; // the names of those that it concerns, each once
  GHashTable *names;    // the same, as a set
} Omission;

typedef enum { OUTCOME_PASSED, OUTCOME_BROKEN, OUTCOME_UNJUDGED, OUTCOME_COMMAND_FAILED, OUTCOME_COUNT } Outcome;

typedef struct {
  const Policy *policy;
  const Report *report;
  const Sieve *sieve;
  Outcome outcome;
  int wait_status; // of the command; 0 if there was none
  uint32_t loop_count;
  uint64_t iterations;
  uint64_t measured[LIMIT_COUNT];
  GArray *breaches; // of Breach
  GArray *doubts;   // of Doubt
  Omission omissions[OMITTED_COUNT];
  Removal cut_off;               // the judged blocks that had not ended when their process did
  Removal *starvations_accepted; // by each rule
  GArray *finding_sets;          // of FindingSet: holds what the breaches point to
} Verdict;

// Whether the jobs had a notable share in holding the pool. Those that waited hold it too, once they run.
bool holder_is_notable(const Starvation *starvation, const JobGroup *holder);

// What was not measured, and why.
char *gap_sentences(const Gap *gap);

bool verdict_is_broken(const Verdict *verdict, LimitId id);
bool verdict_is_in_doubt(const Verdict *verdict, LimitId id);
