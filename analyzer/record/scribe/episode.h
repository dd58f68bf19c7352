// The samples of one long stretch, and the blocks that they make: one for each stage that it passes through.
#pragma once

#include "record/sighting.h"

// A sample, named.
typedef struct {
  uint64_t time_ns;
  Schedule schedule;
  ThreadState state;
  uint64_t major_faults;
  NamedTrace named; // the stack may be NULL
  Cause cause;
  const char *call; // both are GRefStrings, or NULL
  const char *target;
  uint64_t call_start_ns;
  bool awaits_turn;
  bool is_missed; // see Sighting
} Moment;

typedef struct {
  Stretch stretch;
  GArray *moments;
  uint64_t start_cpu_ns;
  uint64_t next_report_ns;
  GArray *growing_ids; // of the blocks that have been sent as growing
  uint32_t loop;       // of those
} Episode;

// How it ends, or how far it has come.
typedef struct {
  BlockState state;
  uint64_t end_ns;
  bool is_last;      // no wait has followed
  bool has_counters; // the library has measured it, and the rest is filled in
  uint64_t cpu_ns;
  Schedule after;
} Outcome;

typedef struct {
  const NamedTrace *wait; // NULL when not known
  const Trace *wait_trace;
  uint64_t settled_ns;
  uint64_t listened_ns; // when the loop first listened, if that was soon enough after the episode to end a boot
  bool has_waited;
  bool is_native;
  bool is_own_loop; // see Drivers
  bool has_object;
  bool has_slept;
  bool is_worker; // the thread has been seen under the worker function of a shared loop
  bool is_shared; // other threads wait on its key too; known only for STRETCH_PARK
} LoopFacts;

Episode *episode_new(void);
void episode_free(Episode *episode);

void episode_add(Episode *episode, const Sighting *sighting, const NamedTrace *named);
uint64_t episode_last_seen_ns(const Episode *episode);
// Whether it has grown enough to be sent again. Says so once for each step.
bool episode_is_due(Episode *episode);

// Sends its blocks. loop_id is called only if there are any.
void episode_report(Episode *episode, const Outcome *outcome, const LoopFacts *facts,
                    uint32_t (*loop_id)(void *context), void *context);
// Takes back the blocks that were sent as growing.
void episode_withdraw(Episode *episode);

static inline const Moment *episode_moment(const Episode *episode, guint index) {
  return &g_array_index(episode->moments, Moment, index);
}
