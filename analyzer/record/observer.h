// Follows something in a process other than its loops: a thread pool. Each has a row in record/observers.c.
//
// Everything here runs on the recorder's naming thread. Times are CLOCK_MONOTONIC, as in shared memory; records count
// from Observed.run_start_ns.
#pragma once

#include "recording/records.h"
#include "stacks/target.h"

// A process that has shared memory with the recorder. Outlives its observers.
typedef struct Observed {
  Target *target;
  const char *name;
  const char *runtime; // as in ProcessRecord
  uint64_t run_start_ns;
  uint64_t threshold_ns;
  _Atomic uint32_t *wanted_looks; // in its SharedProcess
} Observed;

// The process's id in the recording. The first call sends its ProcessRecord.
uint32_t observed_id(Observed *process);
void observed_forget_pool(Observed *process, uint32_t id);
void observed_send(Observed *process, const Record *record);
// Sends a gap, unless the run has had the same one.
void observed_gap(Observed *process, GapKind kind, const char *what, const char *why, const char *remedy);
// Unique in the run, for a pool or a starvation.
uint32_t observed_new_pool_id(Observed *process);
uint64_t observed_new_starvation_id(Observed *process);

// Any function but start, flush and stop may be NULL.
typedef struct {
  // Returns the observer's state, or NULL when the process is not for it.
  void *(*start)(Observed *process);
  // The process sent MESSAGE_POOL. The memory cannot shrink, is writable, and stays mapped until after `stop`.
  void (*take_memory)(void *state, void *memory, size_t size);
  // A thread asked for REQUEST_SUBMITTER with this tag. The stack is valid during the call, which may come
  // before take_memory.
  void (*take_submitter)(void *state, uint64_t tag, const Stack *stack);
  // Returns when to be called next. It is also called before each flush, and when the process sends LOOK_AT_POOLS.
  uint64_t (*look)(void *state, uint64_t now_ns);
  // Sends what it has, about once a second. With is_end the process has gone, or the run is over: the last call.
  void (*flush)(void *state, uint64_t now_ns, bool is_end);
  void (*stop)(void *state);
} Observer;

extern const Observer *const OBSERVERS[]; // ends with NULL
