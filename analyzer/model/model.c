// Hands each record to the part that keeps it, and puts the report together.
#include <string.h>

#include "common/units.h"
#include "model/habits.h"
#include "model/state.h"
#include "recording/shapes.h"

// With thousands of loops, only the first get series in full detail.
enum { DETAILED_SERIES = 128, COARSE_SERIES_POINTS = 64 };

static void run_free(void *data) {
  RunState *run = data;
  for (size_t i = 0; i < G_N_ELEMENTS(DEFINING_TYPES); i++)
    g_hash_table_unref(run->by_id[DEFINING_TYPES[i]]);
  g_hash_table_unref(run->growing);
  g_ptr_array_unref(run->gaps);
  g_free(run);
}

Model *model_new(const ModelOptions *options) {
  Model *model = g_new0(Model, 1);
  model->options = *options;
  model->texts = g_string_chunk_new(4096);
  model->stacks = g_hash_table_new_full(NULL, NULL, (GDestroyNotify)stack_unref, NULL);
  model->runs = g_ptr_array_new_with_free_func(run_free);
  model->processes = g_ptr_array_new_with_free_func(g_free);
  model->loops = g_ptr_array_new_with_free_func(loop_free);
  model->pools = g_ptr_array_new_with_free_func(pool_free);
  model->groups = groups_new();
  model->sites = sites_new();
  model->blocks = g_ptr_array_new_with_free_func(block_free);
  model->growing_blocks = g_ptr_array_new_with_free_func(block_free);
  model->habits = habits_new();
  model->kin = kin_new();
  return model;
}

static void report_clear(Report *report) {
  GPtrArray *arrays[] = {report->processes, report->loops, report->findings, report->blocks,
                         report->calls,     report->pools, report->gaps};
  for (size_t i = 0; report->runs && i < G_N_ELEMENTS(arrays); i++)
    g_ptr_array_unref(arrays[i]);
  histogram_clear(&report->summary.iterations);
}

void model_free(Model *model) {
  report_clear(&model->report);
  GPtrArray *arrays[] = {model->runs,  model->processes, model->loops,
                         model->pools, model->blocks,    model->growing_blocks};
  for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
    g_ptr_array_unref(arrays[i]);
  g_hash_table_unref(model->groups);
  g_hash_table_unref(model->sites);
  g_hash_table_unref(model->habits);
  kin_free(model->kin);
  g_hash_table_unref(model->stacks);
  g_string_chunk_free(model->texts);
  g_free(model);
}

const char *model_keep_text(Model *model, const char *text) {
  if (!text)
    return NULL;
  g_autofree char *valid = g_utf8_validate(text, -1, NULL) ? NULL : g_utf8_make_valid(text, -1);
  return g_string_chunk_insert_const(model->texts, valid ? valid : text);
}

const Stack *model_keep_stack(Model *model, const Stack *stack) {
  if (stack && !g_hash_table_contains(model->stacks, stack))
    g_hash_table_add(model->stacks, (void *)stack_ref(stack));
  return stack;
}

Attribution model_keep_blame(Model *model, Attribution blame) {
  blame.stack = model_keep_stack(model, blame.stack);
  blame.operation = model_keep_text(model, blame.operation);
  blame.call = model_keep_text(model, blame.call);
  blame.target = model_keep_text(model, blame.target);
  blame.phase = model_keep_text(model, blame.phase);
  return blame;
}

uint32_t model_series_points(const Model *model) {
  if (model->options.aggregate_only)
    return 0;
  return model->loops->len + model->pools->len < DETAILED_SERIES ? SERIES_MAX_POINTS : COARSE_SERIES_POINTS;
}

static void take_run(Model *model, const RunRecord *record) {
  RunState *run = model->run = g_new0(RunState, 1);
  RunRecord *header = &run->run.header;
  run->run = (Run){.id = model->runs->len, .path = model->path, .header = *record};
  const char **texts[] = {&header->version, &header->host, &header->program, &header->directory, &header->control};
  for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
    *texts[i] = model_keep_text(model, *texts[i]);
  run->window = window_of_run(model->options.since, model->options.until, record);
  for (size_t i = 0; i < G_N_ELEMENTS(DEFINING_TYPES); i++)
    run->by_id[DEFINING_TYPES[i]] = g_hash_table_new(NULL, NULL);
  run->growing = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, record_free);
  run->gaps = g_ptr_array_new_with_free_func(record_free);
  g_ptr_array_add(model->runs, run);
}

static void *find(const Model *model, RecordType type, uint32_t id) {
  return g_hash_table_lookup(model->run->by_id[type], GUINT_TO_POINTER(id));
}

static void *add(Model *model, GPtrArray *states, RecordType type, uint32_t id, void *state) {
  g_hash_table_insert(model->run->by_id[type], GUINT_TO_POINTER(id), state);
  g_ptr_array_add(states, state);
  return state;
}

static void take_process(Model *model, const ProcessRecord *record) {
  ProcessState *state = find(model, RECORD_PROCESS, record->id);
  if (!state)
    state = add(model, model->processes, RECORD_PROCESS, record->id, g_new0(ProcessState, 1));
  state->process = (Process){&model->run->run, record->pid, model_keep_text(model, record->name),
                             model_keep_text(model, record->runtime)};
  const char *const *patterns = model->options.processes;
  state->selected = !patterns || !*patterns;
  for (; patterns && *patterns; patterns++)
    state->selected |= process_matches(*patterns, record->pid, state->process.name);
}

static void take_loop(Model *model, const LoopRecord *record) {
  const Process *process = find(model, RECORD_PROCESS, record->process);
  Loop *loop = find(model, RECORD_LOOP, record->id);
  if (!process)
    return;
  if (!loop)
    loop = add(model, model->loops, RECORD_LOOP, record->id, loop_new(model));
  loop->process = process;
  loop->tid = record->tid;
  loop->thread = model_keep_text(model, record->thread);
  loop->role = record->role;
}

static void take_pool(Model *model, const PoolRecord *record) {
  const Process *process = find(model, RECORD_PROCESS, record->process);
  Pool *pool = find(model, RECORD_POOL, record->id);
  if (!process)
    return;
  if (!pool)
    pool = add(model, model->pools, RECORD_POOL, record->id, pool_new(model));
  pool->process = process;
  pool->kind = model_keep_text(model, record->kind);
  pool->size = record->size;
  pool->sampled = record->sampled;
}

static void extend_run(Model *model, uint64_t time_ns) {
  model->run->run.duration_ns = MAX(model->run->run.duration_ns, time_ns);
}

static void take_iterations(Model *model, const IterationsRecord *record) {
  LoopState *loop = find(model, RECORD_LOOP, record->loop);
  extend_run(model, record->end_ns);
  if (!loop || window_share(model->run->window, record->start_ns, record->end_ns) <= 0)
    return;
  loop_take_iterations(loop, record, model->run->window);
  if (record->dropped_blocks)
    blocks_take_dropped(model, loop, record);
}

static void take_block(Model *model, const Record *record) {
  LoopState *loop = find(model, RECORD_LOOP, record->block.loop);
  extend_run(model, record->block.start_ns + record->block.duration_ns);
  if (loop)
    blocks_take(model, loop, record);
}

static void take_calls(Model *model, const CallsRecord *record) {
  LoopState *loop = find(model, RECORD_LOOP, record->loop);
  if (loop && !model->options.aggregate_only && window_share(model->run->window, record->end_ns, record->end_ns) > 0)
    calls_take(model, loop, record);
}

static void take_pool_record(Model *model, const Record *record) {
  bool is_jobs = record->type == RECORD_JOBS;
  PoolState *pool = find(model, RECORD_POOL, is_jobs ? record->jobs.pool : record->starvation.pool);
  extend_run(model, is_jobs ? record->jobs.end_ns : record->starvation.start_ns + record->starvation.duration_ns);
  if (pool && is_jobs)
    pool_take_jobs(model, pool, &record->jobs);
  else if (pool)
    pool_take_starvation(model, pool, record);
}

static void take(void *context, const Record *record) {
  Model *model = context;
  if (!model->run && record->type != RECORD_RUN)
    return;
  switch (record->type) {
  case RECORD_RUN:
    take_run(model, &record->run);
    break;
  case RECORD_PROCESS:
    take_process(model, &record->process);
    break;
  case RECORD_LOOP:
    take_loop(model, &record->loop);
    break;
  case RECORD_POOL:
    take_pool(model, &record->pool);
    break;
  case RECORD_ITERATIONS:
    take_iterations(model, &record->iterations);
    break;
  case RECORD_BLOCK:
    take_block(model, record);
    break;
  case RECORD_CALLS:
    take_calls(model, &record->calls);
    break;
  case RECORD_JOBS:
  case RECORD_STARVATION:
    take_pool_record(model, record);
    break;
  case RECORD_GAP:
    g_ptr_array_add(model->run->gaps, record_copy(record));
    break;
  default:
    extend_run(model, record->checkpoint.time_ns);
    model->run->run.complete |= record->checkpoint.is_end;
  }
}

Sink model_sink(Model *model) {
  return (Sink){take, model};
}

Sink model_sink_for(Model *model, const char *path) {
  model->path = model_keep_text(model, path);
  return model_sink(model);
}

// Puts the runs on one axis of time.
static void align_runs(Report *report) {
  report->started_unix_us = report->runs->len ? UINT64_MAX : 0;
  for (guint i = 0; i < report->runs->len; i++)
    report->started_unix_us =
        MIN(report->started_unix_us, ((const Run *)report->runs->pdata[i])->header.started_unix_us);
  uint64_t start_ns = UINT64_MAX;
  uint64_t end_ns = 0;
  for (guint i = 0; i < report->runs->len; i++) {
    Run *run = report->runs->pdata[i];
    Window window = ((const RunState *)run)->window;
    run->start_ns = (run->header.started_unix_us - report->started_unix_us) * NS_PER_US;
    report->threshold_ns = MAX(report->threshold_ns, run->header.threshold_ns);
    report->complete &= run->complete;
    if (window_share(window, 0, run->duration_ns) > 0) {
      start_ns = MIN(start_ns, run->start_ns + window.since_ns);
      end_ns = MAX(end_ns, run->start_ns + MIN(window.until_ns, run->duration_ns));
    }
  }
  report->start_ns = MIN(start_ns, end_ns);
  report->duration_ns = end_ns - report->start_ns;
}

const Report *model_report(Model *model) {
  Report *report = &model->report;
  report_clear(report);
  *report = (Report){.complete = true,
                     .top = model->options.top,
                     .runs = model->runs,
                     .processes = g_ptr_array_new(),
                     .loops = g_ptr_array_new(),
                     .findings = g_ptr_array_new_with_free_func(finding_free),
                     .blocks = g_ptr_array_new(),
                     .calls = g_ptr_array_new_with_free_func(g_free),
                     .pools = g_ptr_array_new(),
                     .gaps = g_ptr_array_new_with_free_func(g_free)};
  align_runs(report);
  for (guint i = 0; i < model->processes->len; i++)
    if (is_selected(model->processes->pdata[i]))
      g_ptr_array_add(report->processes, model->processes->pdata[i]);
  loops_begin_report(model);
  blocks_report(model);
  loops_finish_report(model);
  findings_report(model);
  contributors_report(model);
  calls_report(model);
  pools_report(model);
  gaps_report(model);
  return report;
}
