#include "record/executor/starving.h"

void starving_init(Starving *starving, Observed *process, uint32_t pool) {
  *starving = (Starving){.process = process, .pool = pool, .finished = g_array_new(false, false, sizeof(StartedJob))};
}

void starving_clear(Starving *starving) {
  g_clear_pointer(&starving->current, starvation_free);
  g_array_unref(starving->finished);
}

static bool has_starved(const Starving *starving, const Job *job, uint64_t until_ns) {
  return until_ns >= job->submitted_ns + starving->process->threshold_ns;
}

static void extend(Starving *starving, const Job *job, uint64_t until_ns) {
  if (!starving->current) {
    starving->current = starvation_new(starving->process, starving->pool, job->submitted_ns);
    observed_gap(starving->process, GAP_DETAIL, "the lines that submitted a ThreadPoolExecutor's jobs are not known",
                 "its work items do not record them", "Search the code for the jobs' functions, which are named.");
  }
  starving->current->end_ns = MAX(starving->current->end_ns, until_ns);
}

static void add_waiter(Starvation *starvation, const Job *job, uint64_t until_ns) {
  starvation_add_waiters(starvation,
                         (JobGroup){.kind = job_kind(job), .jobs = 1, .longest_ns = until_ns - job->submitted_ns});
}

// Returns false when the job did not run during the starvation.
static bool add_holder(Starvation *starvation, const StartedJob *job, uint64_t until_ns) {
  uint64_t from_ns = MAX(job->started_ns, starvation->start_ns);
  uint64_t to_ns = MIN(until_ns, starvation->end_ns);
  if (from_ns >= to_ns)
    return false;
  JobGroup group = {.kind = job_kind(&job->job), .jobs = 1, .longest_ns = until_ns - job->started_ns};
  starvation_add_holders(starvation, group, to_ns - from_ns);
  return true;
}

void starving_note_start(Starving *starving, const StartedJob *job, bool was_full) {
  if (!(was_full || starving->current) || !has_starved(starving, &job->job, job->started_ns))
    return;
  extend(starving, &job->job, job->started_ns);
  add_waiter(starving->current, &job->job, job->started_ns);
}

void starving_note_finish(Starving *starving, const StartedJob *job) {
  g_array_append_val(starving->finished, *job);
}

void starving_note_probe(Starving *starving, bool is_computing) {
  starving->probes++;
  starving->computing_probes += is_computing;
}

static void sort_out_finished(Starving *starving, const Job *oldest) {
  guint kept = 0;
  for (guint i = 0; i < starving->finished->len; i++) {
    const StartedJob *job = &g_array_index(starving->finished, StartedJob, i);
    bool is_holder = starving->current && add_holder(starving->current, job, job->finished_ns);
    if (!is_holder && oldest && job->finished_ns > oldest->submitted_ns)
      g_array_index(starving->finished, StartedJob, kept++) = *job;
  }
  g_array_set_size(starving->finished, kept);
}

void starving_update(Starving *starving, const PoolState *state) {
  const Job *oldest = queue_count(state->queue) ? queue_job(state->queue, 0) : NULL;
  if (oldest && state->is_full && has_starved(starving, oldest, state->now_ns))
    extend(starving, oldest, state->now_ns);
  sort_out_finished(starving, oldest);
  if (starving->current && (!oldest || oldest->submitted_ns > starving->current->end_ns))
    starving_send(starving, state, BLOCK_ENDED);
  if (!oldest)
    starving->probes = starving->computing_probes = 0;
}

void starving_send(Starving *starving, const PoolState *state, BlockState block_state) {
  if (!starving->current)
    return;
  g_autoptr(Starvation) whole = starvation_copy(starving->current);
  for (guint i = 0; i < state->running->len; i++)
    add_holder(whole, &g_array_index(state->running, StartedJob, i), state->now_ns);
  for (guint i = 0; i < queue_count(state->queue) && has_starved(starving, queue_job(state->queue, i), state->now_ns);
       i++)
    add_waiter(whole, queue_job(state->queue, i), state->now_ns);
  if (starving->probes)
    whole->computing = (double)starving->computing_probes / starving->probes;
  starvation_send(whole, block_state);
  if (block_state != BLOCK_GROWING)
    g_clear_pointer(&starving->current, starvation_free);
}
