// What a recording says, as C values. The recorder and the reader produce them; the writer, the model and the
// announcer consume them, each as a Sink.
//
// Times count from the start of the run. Text that is not known is NULL, and may be invalid UTF-8. A record and all
// that it points to is valid only during the call that delivers it: a sink that keeps a stack takes a reference.
#pragma once

#include "recording/stack.h"

typedef enum { ROLE_MAIN, ROLE_WORKER, ROLE_HELPER, ROLE_COUNT } Role;
typedef enum { STAGE_RUNNING, STAGE_STARTUP, STAGE_SHUTDOWN, STAGE_COUNT } Stage;
typedef enum {
  CAUSE_UNKNOWN,
  CAUSE_CPU,
  CAUSE_GC,
  CAUSE_MANY_CALLBACKS,
  CAUSE_FILE_IO,
  CAUSE_NETWORK_IO,
  CAUSE_PIPE_IO,
  CAUSE_DNS,
  CAUSE_CHILD_PROCESS,
  CAUSE_LOCK,
  CAUSE_SLEEP,
  CAUSE_PAGE_FAULTS,
  CAUSE_CPU_STARVED,
  CAUSE_STOPPED,
  CAUSE_COUNT
} Cause;

typedef struct {
  uint32_t bucket; // common/buckets.h
  uint64_t count;
} BucketCount;

typedef struct {
  const BucketCount *buckets; // those that are not empty, in rising order
  uint32_t bucket_count;
  uint64_t max; // exact
} Distribution;

// The first record.
typedef struct {
  const char *version; // of loopspy
  const char *host;
  const char *program;   // the first process, named as ProcessRecord.name is
  const char *directory; // where the run started
  const char *control;   // the recorder's address, for recorder_catch_up
  uint64_t started_unix_us;
  uint64_t threshold_ns;
  uint32_t cores;
  uint32_t part;        // how many files the run had before this one
  uint64_t earlier_seq; // of the last record that those files were given
  uint64_t start_ns;    // when this file was begun, if it is not the first
} RunRecord;

// A process that showed a loop or a pool. Sent before whatever refers to it, and again when it changes.
typedef struct {
  uint32_t id;
  int32_t pid;
  const char *name;    // "node server.js": the base names of the program and its script
  const char *runtime; // "node", "python" or "native"
} ProcessRecord;

// Sent before whatever refers to it, and again when it changes: the last role holds for all of the loop's blocks.
typedef struct {
  uint32_t id;
  uint32_t process;
  int32_t tid;
  const char *thread;
  Role role;
} LoopRecord;

// A loop's iterations under the threshold, over a stretch of about a second. Blocks are not in it, as only those of
// stage running count toward delay and utilization. A loop that stays idle sends one long stretch, at the latest when
// it ends or a reader asks.
typedef struct {
  uint32_t loop;
  uint64_t start_ns;
  uint64_t end_ns;
  uint64_t busy_ns;
  Distribution iteration_ns;
  // Blocks that did not fit the library's ring. They have no BlockRecord, and count as running and as own time.
  uint64_t dropped_blocks;
  uint64_t dropped_ns;
  uint64_t dropped_max_ns;
} IterationsRecord;

// One or more samples that agree.
typedef struct {
  const Stack *stack; // NULL when only the state could be read
  uint64_t offset_ns; // of the first, from the block's start
  uint64_t weight_ns; // the part of the block that they stand for; a block's weights add up to its duration
  uint32_t count;
  Cause cause;           // what the thread was doing; never many_callbacks or cpu_starved, which describe a block
  const char *operation; // in the runtime's terms ("JSON.parse", "execSync", "time.sleep"), where it has one
  const char *call;      // the libc call or syscall
  const char *target;    // its path, peer, host or program
  const char *phase;
  uint32_t callbacks;   // that ended between the previous sample and these: 1 if some did and the runtime has no count
  uint32_t task;        // the same throughout one call of an async function and all that it awaits; 0 when not known
  uint32_t timer_stamp; // changes when a timer is started; 0 when not known
  uint64_t cpu_ns; // that the thread used from the previous sample to the last of these; good to a scheduler's tick
} Sample;

// The parts add up to the block's duration. Own time is cpu + gc + wait.
typedef struct {
  uint64_t cpu_ns;
  uint64_t gc_ns;
  uint64_t wait_ns;
  uint64_t runqueue_ns;
  uint64_t stopped_ns;
} TimeSplit;

typedef enum {
  BLOCK_GROWING,   // a later record with this id replaces it; if none comes, it counts as cut off
  BLOCK_ENDED,     // the loop went back to its wait, or the program exited
  BLOCK_CUT_OFF,   // the run or the process ended inside it
  BLOCK_WITHDRAWN, // what was growing turned out to be no block
  BLOCK_STATE_COUNT
} BlockState;

// Blocks that the writer summed up to keep a recording within its size limit.
typedef struct {
  Distribution duration_ns;
  Distribution own_ns;
  TimeSplit time; // of them all
} ShedBlocks;

typedef struct {
  uint64_t id;
  uint32_t loop;
  Stage stage;
  BlockState state;
  uint64_t start_ns;
  uint64_t duration_ns;
  TimeSplit time;
  bool throttled;        // a cgroup's quota kept it from a core
  bool many_callbacks;   // no one callback took much of it
  const Sample *samples; // by offset; there may be none
  uint32_t sample_count;
  const ShedBlocks *shed; // others like it, none with more own time. NULL from the recorder
} BlockRecord;

// Blocking calls that a loop made since the last such record. Those with the same name and target add up.
typedef struct {
  uint32_t loop;
  uint64_t end_ns;
  const char *name;
  const char *target;
  uint64_t count;
  uint64_t total_ns;
  uint64_t max_ns;
  const Stack *caller; // NULL unless one was sampled
} CallsRecord;

// Sent before whatever refers to it, and again when it changes.
typedef struct {
  uint32_t id;
  uint32_t process;
  const char *kind; // "libuv" or "ThreadPoolExecutor"
  uint32_t size;
  bool sampled; // its figures come from looks at intervals, not from every job
} PoolRecord;

typedef struct {
  const char *kind; // "fs.open", "crypto.pbkdf2"
  uint64_t jobs;    // submitted
  uint64_t cancelled;
  Distribution wait_ns; // of the jobs that started; when the pool ends, of those that never did too
  Distribution run_ns;  // of the jobs that finished
} JobsOfKind;

// What a pool did over a stretch of time. Stretches do not overlap, and they add up.
typedef struct {
  uint32_t pool;
  uint64_t start_ns;
  uint64_t end_ns;
  Distribution depth; // buckets are queue depths, and counts are the nanoseconds spent at each
  uint64_t busy_ns;   // summed over the workers
  uint32_t max_busy;
  uint64_t unfinished; // queued or running at end_ns; does not add up
  const JobsOfKind *kinds;
  uint32_t kind_count;
} JobsRecord;

typedef struct {
  const char *kind;
  uint64_t jobs;
  uint64_t longest_ns;    // a holder's longest run, or a waiter's longest wait
  const Stack *submitter; // NULL unless one was sampled
} JobGroup;

// A stretch in which some job waited at least the threshold. It grows and ends as a block does.
typedef struct {
  uint64_t id;
  uint32_t pool;
  BlockState state;
  uint64_t start_ns;
  uint64_t duration_ns;
  bool lookups_only; // look-ups waited for their half of the pool while other workers idled
  double computing;  // the share of the holders' time that was spent on or waiting for a core; negative if unknown
  const JobGroup *holders; // largest first
  uint32_t holder_count;
  const JobGroup *waiters;
  uint32_t waiter_count;
} StarvationRecord;

typedef enum {
  GAP_DETAIL, // every block was timed, but stacks or names are missing
  GAP_LOOPS,  // a loop may have gone unmeasured, so no limit can pass
  GAP_POOL,   // a pool could not be observed, so no limit on pools can pass
  GAP_KIND_COUNT
} GapKind;

typedef struct {
  GapKind kind;
  const char *process; // the name of the process that it concerns, if it concerns one
  const char *what;
  const char *why;
  const char *remedy;
} GapRecord;

typedef struct {
  uint64_t start_ns;
  uint64_t end_ns;
} TimeSpan;

// Everything up to this time has been sent. One comes every second in which there was anything to send.
typedef struct {
  uint64_t time_ns;
  bool is_end; // of the run: the recording is whole
} CheckpointRecord;

typedef enum {
  RECORD_RUN,
  RECORD_PROCESS,
  RECORD_LOOP,
  RECORD_ITERATIONS,
  RECORD_BLOCK,
  RECORD_CALLS,
  RECORD_POOL,
  RECORD_JOBS,
  RECORD_STARVATION,
  RECORD_GAP,
  RECORD_CHECKPOINT,
  RECORD_TYPE_COUNT
} RecordType;

typedef struct {
  RecordType type;
  union {
    RunRecord run;
    ProcessRecord process;
    LoopRecord loop;
    IterationsRecord iterations;
    BlockRecord block;
    CallsRecord calls;
    PoolRecord pool;
    JobsRecord jobs;
    StarvationRecord starvation;
    struct {
      GapRecord gap;
      TimeSpan lost; // the time whose records are missing, if the gap is of that kind
    };
    CheckpointRecord checkpoint;
  };
  // The writer numbers a run's records from 1, so that one that is in two files is counted once. 0 in a header, and in
  // a record that only restates what was said before.
  uint64_t seq;
} Record;

typedef struct {
  void (*take)(void *context, const Record *record);
  void *context;
} Sink;
