#include "recording/shapes.h"

#include "recording/names.h"

// Each table says what T stands for.
#define FIELD(member, field_kind, ...)                                                                                 \
  { .name = #member, .offset = offsetof(T, member), .kind = field_kind, __VA_ARGS__ }
#define U64(member) FIELD(member, FIELD_U64)
#define U32(member) FIELD(member, FIELD_U32)
#define I32(member) FIELD(member, FIELD_I32)
#define BOOL(member) FIELD(member, FIELD_BOOL)
#define TEXT(member) FIELD(member, FIELD_TEXT)
#define STACK(member) FIELD(member, FIELD_STACK)
#define ENUM(member, table) FIELD(member, FIELD_ENUM, .names = (table))
#define STRUCT(member, of) FIELD(member, FIELD_STRUCT, .shape = &(of))
#define LIST(member, count, of) FIELD(member, FIELD_LIST, .shape = &(of), .count_offset = offsetof(T, count))
#define SHAPE(type, table, ...)                                                                                        \
  { .fields = (table), .field_count = G_N_ELEMENTS(table), .size = sizeof(type), __VA_ARGS__ }

#define T Frame
static const Field FRAME_FIELDS[] = {TEXT(function),
                                     TEXT(file),
                                     U32(line),
                                     TEXT(module),
                                     TEXT(build_id),
                                     FIELD(offset, FIELD_ADDRESS),
                                     FIELD(function_offset, FIELD_ADDRESS),
                                     U32(fingerprint),
                                     ENUM(language, LANGUAGE_NAMES),
                                     ENUM(origin, ORIGIN_NAMES),
                                     BOOL(unmapped),
                                     BOOL(inlined)};
const Shape FRAME_SHAPE = SHAPE(T, FRAME_FIELDS);
#undef T

#define T BucketCount
static const Field BUCKET_FIELDS[] = {U32(bucket), U64(count)};
static const Shape BUCKET = SHAPE(T, BUCKET_FIELDS, .positional = true);
#undef T

#define T Distribution
static const Field DISTRIBUTION_FIELDS[] = {U64(max), LIST(buckets, bucket_count, BUCKET)};
static const Shape DISTRIBUTION = SHAPE(T, DISTRIBUTION_FIELDS);
#undef T

#define T RunRecord
static const Field RUN_FIELDS[] = {TEXT(version), TEXT(host),           TEXT(program),     TEXT(directory),
                                   TEXT(control), U64(started_unix_us), U64(threshold_ns), U32(cores),
                                   U32(part),     U64(earlier_seq),     U64(start_ns)};
#undef T

#define T ProcessRecord
static const Field PROCESS_FIELDS[] = {U32(id), I32(pid), TEXT(name), TEXT(runtime)};
#undef T

#define T LoopRecord
static const Field LOOP_FIELDS[] = {U32(id), U32(process), I32(tid), TEXT(thread), ENUM(role, ROLE_NAMES)};
#undef T

#define T IterationsRecord
static const Field ITERATIONS_FIELDS[] = {
    U32(loop),           U64(start_ns),   U64(end_ns),        U64(busy_ns), STRUCT(iteration_ns, DISTRIBUTION),
    U64(dropped_blocks), U64(dropped_ns), U64(dropped_max_ns)};
#undef T

#define T Sample
static const Field SAMPLE_FIELDS[] = {
    STACK(stack), U64(offset_ns),  U64(weight_ns),  U32(count),   ENUM(cause, CAUSE_NAMES),
    TEXT(phase),  TEXT(operation), TEXT(call),      TEXT(target), U32(callbacks),
    U64(cpu_ns),  U32(task),       U32(timer_stamp)};
static const Shape SAMPLE = SHAPE(T, SAMPLE_FIELDS, .positional = true);
#undef T

#define T TimeSplit
static const Field TIME_FIELDS[] = {U64(cpu_ns), U64(gc_ns), U64(wait_ns), U64(runqueue_ns), U64(stopped_ns)};
static const Shape TIME = SHAPE(T, TIME_FIELDS);
#undef T

#define T ShedBlocks
static const Field SHED_FIELDS[] = {STRUCT(duration_ns, DISTRIBUTION), STRUCT(own_ns, DISTRIBUTION),
                                    STRUCT(time, TIME)};
static const Shape SHED = SHAPE(T, SHED_FIELDS);
#undef T

#define T BlockRecord
static const Field BLOCK_FIELDS[] = {U64(id),
                                     U32(loop),
                                     ENUM(stage, STAGE_NAMES),
                                     ENUM(state, BLOCK_STATE_NAMES),
                                     U64(start_ns),
                                     U64(duration_ns),
                                     STRUCT(time, TIME),
                                     BOOL(throttled),
                                     BOOL(many_callbacks),
                                     LIST(samples, sample_count, SAMPLE),
                                     FIELD(shed, FIELD_OPTIONAL, .shape = &SHED)};
#undef T

#define T CallsRecord
static const Field CALLS_FIELDS[] = {U32(loop),  U64(end_ns),   TEXT(name),  TEXT(target),
                                     U64(count), U64(total_ns), U64(max_ns), STACK(caller)};
#undef T

#define T PoolRecord
static const Field POOL_FIELDS[] = {U32(id), U32(process), TEXT(kind), U32(size), BOOL(sampled)};
#undef T

#define T JobsOfKind
static const Field KIND_FIELDS[] = {TEXT(kind), U64(jobs), U64(cancelled), STRUCT(wait_ns, DISTRIBUTION),
                                    STRUCT(run_ns, DISTRIBUTION)};
static const Shape KIND = SHAPE(T, KIND_FIELDS);
#undef T

#define T JobsRecord
static const Field JOBS_FIELDS[] = {U32(pool),    U64(start_ns), U64(end_ns),     STRUCT(depth, DISTRIBUTION),
                                    U64(busy_ns), U32(max_busy), U64(unfinished), LIST(kinds, kind_count, KIND)};
#undef T

#define T JobGroup
static const Field GROUP_FIELDS[] = {TEXT(kind), U64(jobs), U64(longest_ns), STACK(submitter)};
static const Shape GROUP = SHAPE(T, GROUP_FIELDS);
#undef T

#define T StarvationRecord
static const Field STARVATION_FIELDS[] = {U64(id),
                                          U32(pool),
                                          ENUM(state, BLOCK_STATE_NAMES),
                                          U64(start_ns),
                                          U64(duration_ns),
                                          BOOL(lookups_only),
                                          FIELD(computing, FIELD_REAL),
                                          LIST(holders, holder_count, GROUP),
                                          LIST(waiters, waiter_count, GROUP)};
#undef T

#define T GapRecord
#define LOST(member)                                                                                                   \
  { #member, offsetof(Record, lost.member) - offsetof(Record, gap), .kind = FIELD_U64 }
static const Field GAP_FIELDS[] = {
    ENUM(kind, GAP_KIND_NAMES), TEXT(process), TEXT(what), TEXT(why), TEXT(remedy), LOST(start_ns), LOST(end_ns)};
#undef T

#define T CheckpointRecord
static const Field CHECKPOINT_FIELDS[] = {U64(time_ns), BOOL(is_end)};
#undef T

const Shape RECORD_SHAPES[RECORD_TYPE_COUNT] = {
    [RECORD_RUN] = SHAPE(RunRecord, RUN_FIELDS),
    [RECORD_PROCESS] = SHAPE(ProcessRecord, PROCESS_FIELDS),
    [RECORD_LOOP] = SHAPE(LoopRecord, LOOP_FIELDS),
    [RECORD_ITERATIONS] = SHAPE(IterationsRecord, ITERATIONS_FIELDS),
    [RECORD_BLOCK] = SHAPE(BlockRecord, BLOCK_FIELDS),
    [RECORD_CALLS] = SHAPE(CallsRecord, CALLS_FIELDS),
    [RECORD_POOL] = SHAPE(PoolRecord, POOL_FIELDS),
    [RECORD_JOBS] = SHAPE(JobsRecord, JOBS_FIELDS),
    [RECORD_STARVATION] = SHAPE(StarvationRecord, STARVATION_FIELDS),
    [RECORD_GAP] = SHAPE(GapRecord, GAP_FIELDS),
    [RECORD_CHECKPOINT] = SHAPE(CheckpointRecord, CHECKPOINT_FIELDS),
};
