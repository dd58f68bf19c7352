// The inside of a Model, shared by the files that build its report. Each public struct is the first member of its
// state, so a pointer to one is a pointer to the other. States keep times in their run's own terms.
#pragma once

#include "model/kin.h"
#include "model/model.h"
#include "model/series.h"
#include "recording/order.h"

typedef struct {
  Run run;
  Window window;
  GHashTable *by_id[RECORD_TYPE_COUNT]; // its processes, loops and pools
  GHashTable *growing;                  // block id -> Record
  GPtrArray *gaps;                      // of Record
  uint64_t dropped_blocks;
} RunState;

typedef struct {
  Process process;
  bool selected; // by --process
} ProcessState;

typedef struct {
  Histogram iterations;
  Histogram own_iterations;
  uint64_t busy_ns;
  uint64_t start_ns; // UINT64_MAX until something is seen
  uint64_t end_ns;
  uint64_t not_running_ns;
  SeriesBuilder utilization;
} LoopTotals;

typedef struct {
  Loop loop;
  LoopTotals totals;
  LoopTotals reported; // with the blocks that are still growing
  GHashTable *calls;   // a set of Call
} LoopState;

// The blocks of one loop and stage that are blamed alike in every detail.
typedef struct {
  Attribution blame;
  LoopState *loop;
  Stage stage;
  // From here on, not part of its identity.
  Block *only_block; // with ModelOptions.aggregate_only
  bool is_listed;
  Tally tally;
  Attribution settled; // the blame, as other blocks correct it
  uint64_t key;
  const Frame *keyed_culprit;
  Finding *finding;
} Group;

typedef struct {
  Block block;
  uint64_t start_in_run_ns;
} KeptBlock;

typedef struct {
  Pool pool;
  RunState *run;
  GHashTable *kinds;       // interned kind -> JobFigures
  GHashTable *starvations; // id -> Record
  uint64_t worst_ended_id;
  uint64_t busy_ns;
  SeriesBuilder depth;
  SeriesBuilder busy;
} PoolState;

typedef struct Site Site;

struct Model {
  ModelOptions options;
  GStringChunk *texts;
  GHashTable *stacks; // a set that holds a reference to each
  const char *path;   // being read
  RunState *run;      // the latest
  GPtrArray *runs;
  GPtrArray *processes;
  GPtrArray *loops;
  GPtrArray *pools;
  GHashTable *groups;
  GHashTable *sites;
  GPtrArray *blocks;
  GPtrArray *growing_blocks; // made for the report
  GHashTable *habits;        // see habits.h
  Kin *kin;
  Report report;
};

// These last as long as the model, and accept NULL. Equal text gives the same pointer.
const char *model_keep_text(Model *model, const char *text);
const Stack *model_keep_stack(Model *model, const Stack *stack);
Attribution model_keep_blame(Model *model, Attribution blame);
uint32_t model_series_points(const Model *model);

static inline bool is_selected(const Process *process) {
  return ((const ProcessState *)process)->selected;
}

static inline bool is_reported(const Loop *loop) {
  return loop->role != ROLE_HELPER && is_selected(loop->process);
}

// loops.c
LoopState *loop_new(Model *model);
void loop_free(void *loop);
void loop_take_iterations(LoopState *loop, const IterationsRecord *iterations, Window window);
void loop_count_block(LoopTotals *totals, const BlockRecord *block);
void loops_begin_report(Model *model);
void loops_finish_report(Model *model);

// blocks.c
GHashTable *groups_new(void);
void block_free(void *block);
void blocks_take(Model *model, LoopState *loop, const Record *record);
void blocks_take_dropped(Model *model, LoopState *loop, const IterationsRecord *iterations);
void blocks_report(Model *model);
void tally_add(Tally *sum, const Tally *tally);

// findings.c
void finding_free(void *finding);
void findings_report(Model *model);

// contributors.c
GHashTable *sites_new(void);
void contributors_take(Model *model, Block *block, const BlockRecord *record);
void contributors_report(Model *model);

// calls.c
GHashTable *calls_new(void);
void calls_take(Model *model, LoopState *loop, const CallsRecord *calls);
void calls_report(Model *model);

// pools.c
PoolState *pool_new(Model *model);
void pool_free(void *pool);
void pool_take_jobs(Model *model, PoolState *pool, const JobsRecord *jobs);
void pool_take_starvation(Model *model, PoolState *pool, const Record *record);
void pools_report(Model *model);

// gaps.c
void gaps_report(Model *model);
