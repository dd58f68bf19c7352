// Which processes, loops and blocks the gate and the diff judge, and by which of a block's times.
#pragma once

#include "model/report.h"

typedef struct {
  bool wall;
  bool include_startup; // and shutdown
  bool include_workers;
  const char *const *processes; // patterns for process_matches, ending with NULL; NULL for all but tools such as npm
  uint64_t warmup_ns;
} Scope;

// Why something is not judged.
typedef enum {
  OMITTED_NOT,
  OMITTED_TOOL,
  OMITTED_PROCESS, // by Scope.processes
  OMITTED_WORKER,
  OMITTED_STARTUP,
  OMITTED_SHUTDOWN,
  OMITTED_TEST_RUNNER,
  OMITTED_DIVIDED,
  OMITTED_NO_CORE,
  OMITTED_STOPPED,
  OMITTED_UNKNOWN_POOLS, // a process of a runtime whose pools cannot be seen
  OMITTED_BASELINE,
  OMITTED_COUNT
} Omitted;

Omitted scope_of_process(const Scope *scope, int32_t pid, const char *name);
Omitted scope_of_block(const Scope *scope, int32_t pid, const char *process, Role role, Stage stage);
bool scope_has_loop(const Scope *scope, const Loop *loop);

static inline uint64_t scope_time_ns(const Scope *scope, const TimeSplit *time) {
  return scope->wall ? time_total_ns(time) : time_own_ns(time);
}

static inline uint64_t scope_max_ns(const Scope *scope, const Tally *tally) {
  return scope->wall ? tally->max_ns : tally->max_own_ns;
}
