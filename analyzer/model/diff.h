// The findings that a scope judges, and how those of two runs compare.
#pragma once

#include <cJSON.h>

#include "model/gate_scope.h"

// Times are own times, or whole durations if the scope says so.
typedef struct {
  char id[FINDING_ID_SIZE];
  Stage stage;
  Attribution blame;
  TimeSplit time; // of the longest block
  uint64_t count;
  uint64_t total_ns;
  uint64_t max_ns;
  const Block *longest;    // NULL if it comes from a JSON report
  GPtrArray *blocks;       // of Block; empty if it does
  GPtrArray *contributors; // of Contributor
  bool was_sampled;
} JudgedFinding;

JudgedFinding *judged_finding_new(GPtrArray *contributors);
void judged_finding_free(void *finding);

// The worst of one pool, or the wait in one starvation for each kind of job that held it. Its texts are interned by
// g_intern_string.
typedef struct {
  const char *process;
  const char *kind;
  uint64_t depth;
  uint64_t wait_ns;
  const char *holder; // NULL for the whole pool
} PoolPeak;

typedef struct {
  GPtrArray *findings; // of JudgedFinding, the longest block first
  uint64_t threshold_ns;
  const char *directory; // where the run started; may be NULL
  bool wall;
  bool has_loop; // that the scope judges
  bool is_whole; // no part of the run and no finding is missing
  GArray *pools; // of PoolPeak
} FindingSet;

// These two borrow from the report. The second fills in only the findings, of some of the report's blocks.
FindingSet finding_set_of_report(const Report *report, const Scope *scope);
FindingSet finding_set_of_blocks(const GPtrArray *blocks, const Scope *scope);
bool finding_set_of_json(FindingSet *set, const cJSON *report, const Scope *scope, GError **error);
void finding_set_sort(FindingSet *set);
void finding_set_clear(FindingSet *set);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FindingSet, finding_set_clear)

typedef struct {
  uint64_t amount;
  bool is_percent; // else nanoseconds
} Tolerance;

// The most that is no worse than `old_ns`.
uint64_t tolerance_ceiling_ns(Tolerance tolerance, uint64_t old_ns);

typedef enum { CHANGE_NEW, CHANGE_WORSE, CHANGE_BETTER, CHANGE_GONE, CHANGE_SAME, CHANGE_KIND_COUNT } ChangeKind;

typedef struct {
  ChangeKind kind;
  const JudgedFinding *before; // NULL if it is new
  const JudgedFinding *after;  // NULL if it is gone
  const Contributor *newcomer; // what makes it worse, when its longest block does not
  uint64_t newcomer_ns;
} Change;

// An array of Change, by kind, then the longest block first. A new contributor counts if it takes more than `least_ns`.
GArray *diff_compare(const FindingSet *before, const FindingSet *after, Tolerance tolerance, uint64_t least_ns);
