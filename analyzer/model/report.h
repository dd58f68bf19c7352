// What the recordings add up to: the plain data that every format and the gate read. The model owns all of it.
//
// Times count from the start of the earliest run. Text is valid UTF-8, or NULL when not known, and may hold control
// characters. Loops of role helper are listed, but their blocks and calls are left out.
#pragma once

#include "model/portions.h"
#include "recording/histogram.h"

// One recording.
typedef struct {
  uint32_t id;      // its index in Report.runs
  const char *path; // NULL when the records came straight from the recorder
  RunRecord header;
  uint64_t start_ns;
  uint64_t duration_ns;
  bool complete;
} Run;

typedef struct {
  const Run *run;
  int32_t pid;
  const char *name;
  const char *runtime;
} Process;

typedef struct {
  double mean;
  double max;
} SeriesPoint;

// A value over time, in at most SERIES_MAX_POINTS equal steps.
enum { SERIES_MAX_POINTS = 2048 };
typedef struct {
  uint64_t start_ns;
  uint64_t step_ns;
  SeriesPoint *points;
  uint32_t count;
} Series;

typedef struct {
  uint64_t p50;
  uint64_t p90;
  uint64_t p99;
  uint64_t p999;
  uint64_t max;
} Percentiles;

// Of one loop, or of all main loops. Of the blocks, only those of stage running count.
typedef struct {
  uint64_t observed_ns;
  uint64_t busy_ns;
  double utilization;
  Histogram iterations; // their durations, blocks included; .count is how many there were
  Percentiles iteration_ns;
  Percentiles delay_ns;     // how long an event that arrives at a random instant waits for the loop
  Percentiles own_delay_ns; // the same, had each block lasted only its own time
  uint64_t block_count;
  uint64_t blocked_ns;
  uint64_t max_block_ns;
} LoopFigures;

typedef struct {
  uint32_t id; // its index in Report.loops
  const Process *process;
  int32_t tid;
  const char *thread;
  Role role;
  uint64_t start_ns;
  uint64_t end_ns;
  LoopFigures figures;
  Series utilization; // mean is from 0 to 1, and max is the longest iteration in nanoseconds
} Loop;

// Figures over some blocks.
typedef struct {
  uint64_t count;
  uint64_t total_ns;
  uint64_t max_ns;
  uint64_t max_own_ns;
  TimeSplit time; // summed; time_own_ns gives the total own time
} Tally;

// A place that by itself took about the threshold or more of some of a finding's blocks: one operation at one line, or
// one function's computing, by way of one chain of callers.
typedef struct {
  Attribution blame;
  const Path *path;
  bool is_spread; // see Portion
  uint64_t count; // of blocks
  uint64_t total_ns;
  uint64_t max_ns;
  uint64_t max_own_ns;
  uint64_t evidence; // for max_own_ns; see Portion
  const char *advice;
} Contributor;

// A contributor's part of one block.
typedef struct {
  const struct Site *site;
  const Contributor *contributor;
  uint64_t duration_ns;
  uint64_t own_ns;
  uint64_t evidence;
} Share;

enum { FINDING_ID_SIZE = 9 };
typedef struct {
  char id[FINDING_ID_SIZE]; // unique in the report
  Stage stage;
  Role role;
  Attribution blame; // of the cause, line and target that took the most time
  Tally tally;
  const struct Block *longest;
  bool has_unended; // one of its blocks was still going when the run ended
  const char *advice;
  GPtrArray *contributors; // of Contributor, by total time, largest first
} Finding;

// One block. Where the library dropped blocks, or the size limit shed them, one stands for several: it is the one with
// the most own time, and `tally` covers them all. So judge maxima and totals by `tally`, which is always filled in.
typedef struct Block {
  const Loop *loop;
  const Finding *finding;
  const Attribution *blame; // this block's own stack, call, target and phase; never NULL
  Stage stage;
  bool ended;
  bool growing; // neither ended nor cut off, so a later report may blame it otherwise
  uint64_t start_ns;
  uint64_t duration_ns;
  TimeSplit time;
  Tally tally;
  // Only with ModelOptions.keep_samples. Their weights add up to duration_ns, if there are any; in a profile, scale
  // them by tally.total_ns / duration_ns.
  const Sample *samples;
  uint32_t sample_count;
  uint32_t share_count;
  Share *shares;
} Block;

typedef struct {
  const char *name;
  const char *target;
  uint64_t count;
  uint64_t total_ns;
  uint64_t max_ns;
  const Frame *caller;
  const Stack *stack;
} Call;

typedef struct {
  const char *kind; // NULL in Pool.all
  uint64_t jobs;
  uint64_t cancelled;
  Histogram wait_ns; // empty when not known
  Histogram run_ns;
} JobFigures;

typedef struct {
  uint64_t start_ns;
  uint64_t duration_ns;
  bool ended;
  bool lookups_only;
  double computing; // see StarvationRecord
  uint64_t max_wait_ns;
  const JobGroup *holders; // stack_culprit names a submitter
  uint32_t holder_count;
  const JobGroup *waiters;
  uint32_t waiter_count;
} Starvation;

typedef struct {
  const Process *process;
  const char *kind;
  uint32_t size;
  bool sampled;
  Histogram depth; // counts are nanoseconds; .max is the greatest depth
  double mean_depth;
  double mean_busy;
  uint32_t max_busy;
  uint64_t unfinished;
  uint64_t max_wait_ns; // jobs that are still waiting included
  JobFigures all;
  GPtrArray *by_kind;      // of JobFigures, most jobs first
  GPtrArray *starvations;  // of Starvation, by start
  const Starvation *worst; // the one with the longest wait, or NULL
  Series depth_series;
  Series busy_series;
  const char *advice; // NULL unless it starved
} Pool;

typedef struct {
  GapKind kind;
  const char *process; // may be NULL
  const char *what;    // these three are never NULL, but may be empty
  const char *why;
  const char *remedy;
} Gap;

typedef struct {
  uint64_t started_unix_us; // of the earliest run: time 0
  uint64_t start_ns;        // what the report covers, after --since and --until
  uint64_t duration_ns;
  uint64_t threshold_ns; // the highest of the runs'
  bool complete;         // every run is
  uint32_t main_loop_count;
  LoopFigures summary; // over the main loops, whatever ModelOptions.top is

  GPtrArray *runs;      // of Run
  GPtrArray *processes; // of Process
  GPtrArray *loops;     // of Loop
  GPtrArray *findings;  // of Finding, of every stage and role, by total time, largest first
  GPtrArray *blocks;    // of Block, by start
  GPtrArray *calls;     // of Call, by total time, largest first
  GPtrArray *pools;     // of Pool
  GPtrArray *gaps;      // of Gap. An incomplete run and a run without a main loop each have one of kind GAP_LOOPS

  uint32_t top;              // ModelOptions.top
  uint32_t omitted_findings; // by it, with their blocks
} Report;

// Whether it counts toward the summary.
static inline bool finding_is_counted(const Finding *finding) {
  return finding->stage == STAGE_RUNNING && finding->role == ROLE_MAIN;
}

// Whether its contributors tell more than its blame does.
bool finding_is_composite(const Finding *finding);

// Finds a finding by its id, or by its number in the text report. Returns NULL when there is none.
const Finding *report_find(const Report *report, const char *id_or_number);

// The findings in the order in which people are shown them, numbered from 1: those that are counted, then those of
// worker threads, of startup and of shutdown. The caller frees the array.
GPtrArray *report_ranked_findings(const Report *report);
// The pools, longest wait first. The caller frees the array.
GPtrArray *report_ranked_pools(const Report *report);
