// The memory in which the library keeps the figures of libuv's thread pool (MESSAGE_POOL).
//
// The library adds every job up itself, so the figures stay exact however late the recorder reads them. It writes
// every field that is not marked "recorder". Sums only grow, and 32-bit counts wrap. Times are CLOCK_MONOTONIC.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

#include "common/buckets.h"

enum {
  MAX_WORKERS = 1024, // libuv's own limit
  KIND_COUNT = 128,
  KIND_OTHER = 0, // jobs of several kinds, or of one that found the table full
  LABEL_SIZE = 24,
  BATCH_COUNT = 4096,
  SPELL_COUNT = 4096,
  SIGNATURE_COUNT = 4096,
  NO_SIGNATURE = 0,
};

typedef enum {
  TROUBLE_NOT_FOUND,
  TROUBLE_EARLY,
  TROUBLE_LOST,
  TROUBLE_SECOND_POOL,
  TROUBLE_IO_URING,
  TROUBLE_COUNT
} Trouble;

typedef enum {
  FAMILY_OTHER,
  FAMILY_FS,          // the detail is a uv_fs_type
  FAMILY_GETADDRINFO, //
  FAMILY_GETNAMEINFO, //
  FAMILY_RANDOM,      //
  FAMILY_WORK,        // the detail is the address of the work function
  FAMILY_NODE,        // the detail is the address of the vtable of one of Node's own jobs
  FAMILY_ADDON,       // the detail is the address of a Node-API addon's work function, or 0
  FAMILY_COUNT
} Family;

typedef struct {
  uint64_t detail;
  uint64_t family;
} KindKey;

typedef struct {
  _Atomic uint64_t max_ns; // written before the count. The recorder sets it back to 0 as it reads it
  _Atomic uint32_t counts[BUCKET_COUNT];
} Durations;

typedef struct {
  _Atomic uint64_t events; // grows after anything below has
  _Atomic uint64_t jobs;
  _Atomic uint64_t cancelled;
  _Atomic uint64_t last_end_ns;
  char label[LABEL_SIZE]; // Node's own word for a FAMILY_NODE job
  Durations waits;
  Durations runs;
} SharedKind;

// The time so far in which queued jobs could not start.
typedef struct {
  uint64_t full_ns;   // for want of a free worker
  uint64_t capped_ns; // as look-ups had their half of the pool, while other workers idled
} Holdups;

// Queued jobs that follow one another. A batch is one job until its lane runs out of room.
typedef struct {
  uint64_t node;     // the first job's place in libuv's list; 0 once that job has left
  uint64_t first_ns; // when the first and the last job were submitted
  uint64_t last_ns;
  Holdups holdups; // at first_ns
  uint32_t jobs;
  uint32_t kind;
  uint32_t signature; // of the place that submitted them: the tag of its REQUEST_SUBMITTER
} Batch;

typedef struct {
  uint32_t first;
  uint32_t end;
} BatchRange;

typedef enum { LANE_ORDINARY, LANE_LOOKUPS, LANE_COUNT } LaneId;

typedef struct {
  _Atomic BatchRange range;
  _Atomic uint64_t queued;
  Batch batches[BATCH_COUNT]; // oldest first
} Lane;

typedef enum { SPELL_NONE, SPELL_RUN, SPELL_WAIT, SPELL_CAPPED_WAIT, SPELL_TYPE_COUNT } SpellType;

// Jobs of one kind and submitter whose long waits, or whose runs while others queued, ended at about the same time.
typedef struct {
  uint64_t from_ns;
  uint64_t to_ns;
  uint64_t total_ns;
  uint64_t longest_ns;
  uint64_t gauged_ns;    // the part of total_ns for which computing_ns is known
  uint64_t computing_ns; // on a core, or waiting for one
  uint32_t jobs;
  uint32_t signature;
  uint16_t kind;
  uint16_t type;
} Spell;

typedef struct {
  _Atomic uint64_t start_ns; // of its job; 0 while it has none. Written last
  uint32_t kind;
  uint32_t signature;
  int32_t tid;
  uint64_t gauge_ns;    // its time on a core or waiting for one, when that was last read
  uint64_t ungauged_ns; // how long its finished jobs have run since
} SharedWorker;

typedef enum { FLOW_FREE, FLOW_FULL, FLOW_CAPPED } Flow;

typedef struct {
  _Atomic uint32_t troubles; // a bit for each Trouble
  _Atomic uint32_t size;
  uint64_t found_ns;

  // The state since changed_ns, and sums up to then. changed_ns is written first, so a reader that takes it last may
  // miss a stretch until its next reading, and never counts one twice.
  _Atomic uint64_t changed_ns;
  _Atomic uint64_t depth;
  _Atomic uint32_t busy;
  _Atomic uint32_t flow;
  _Atomic uint64_t max_depth; // the recorder sets these two back to 0 as it reads them
  _Atomic uint32_t max_busy;
  _Atomic uint64_t busy_ns;
  Holdups holdups;
  _Atomic uint64_t depth_ns[BUCKET_COUNT];

  // A ring. Spells from `sealed` to `written` still grow.
  _Atomic uint32_t spells_written;
  _Atomic uint32_t spells_sealed;
  _Atomic uint32_t spells_read; // recorder
  _Atomic uint32_t kind_count;
  _Atomic uint32_t worker_count;
  uint64_t node_code; // an address in the file that holds the vtables of FAMILY_NODE
  KindKey kind_keys[KIND_COUNT];
  _Atomic uint32_t sampled[SIGNATURE_COUNT]; // signatures, by their remainder. The recorder clears those it forgets

  SharedWorker workers[MAX_WORKERS];
  Spell spells[SPELL_COUNT];
  Lane lanes[LANE_COUNT];
  SharedKind kinds[KIND_COUNT];
} SharedPool;

// A long wait is a starvation's only when the pool held the job up, and not when the process was merely stopped or an
// idle worker got no core.
static inline SpellType wait_type(uint64_t wait_ns, LaneId lane, Holdups before, Holdups after, uint64_t threshold_ns) {
  uint64_t full_ns = after.full_ns > before.full_ns ? after.full_ns - before.full_ns : 0;
  uint64_t capped_ns =
      lane == LANE_LOOKUPS && after.capped_ns > before.capped_ns ? after.capped_ns - before.capped_ns : 0;
  if (wait_ns < threshold_ns || full_ns + capped_ns < threshold_ns / 2)
    return SPELL_NONE;
  return capped_ns > full_ns ? SPELL_CAPPED_WAIT : SPELL_WAIT;
}

static inline void holdups_add(Holdups *holdups, Flow flow, uint64_t elapsed_ns) {
  holdups->full_ns += flow == FLOW_FULL ? elapsed_ns : 0;
  holdups->capped_ns += flow == FLOW_CAPPED ? elapsed_ns : 0;
}
