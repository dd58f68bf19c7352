#include "record/executor/executor.h"

#include "record/executor/starving.h"
#include "record/jobs/ledger.h"
#include "stacks/cpython/work_items.h"

enum { NAMES_PER_LOOK = 32, MAX_KINDS = 256, MAX_FAILED_LOOKS = 20 };

struct Executor {
  Observed *process;
  uint32_t size;
  Ledger *ledger;
  Starving starving;
  Queue queue;
  GArray *running; // of StartedJob
  // Those that left the queue at the last look and were on no worker: they were on their way to one, or very short.
  GArray *unseen;
  GHashTable *kinds; // interned names
  bool is_full;
  uint64_t looked_ns;
  unsigned failed_looks;
};

static GArray *new_started_jobs(void) {
  return g_array_new(false, false, sizeof(StartedJob));
}

Executor *executor_new(Observed *process, uint32_t size, uint64_t start_ns) {
  Executor *executor = g_new0(Executor, 1);
  executor->process = process;
  executor->size = size;
  executor->ledger = ledger_new(process, "ThreadPoolExecutor", size, true, start_ns);
  starving_init(&executor->starving, process, ledger_pool_id(executor->ledger));
  queue_init(&executor->queue);
  executor->running = new_started_jobs();
  executor->unseen = new_started_jobs();
  executor->kinds = g_hash_table_new(g_str_hash, g_str_equal);
  return executor;
}

void executor_free(Executor *executor) {
  ledger_free(executor->ledger);
  starving_clear(&executor->starving);
  queue_clear(&executor->queue);
  g_array_unref(executor->running);
  g_array_unref(executor->unseen);
  g_hash_table_unref(executor->kinds);
  g_free(executor);
}

// A short job may be freed while it is read, and then points to anything. So a new name must be read twice.
static char *read_name(const Executor *executor, const Heap *heap, uint64_t item) {
  g_autofree char *name = work_item_name(heap, item);
  Heap now = heap_of_target(heap->interpreter, executor->process->target);
  if (!name || !work_item_has_lasted(heap, &now, item))
    return NULL;
  if (g_hash_table_contains(executor->kinds, name))
    return g_steal_pointer(&name);
  g_autofree char *again = g_hash_table_size(executor->kinds) < MAX_KINDS ? work_item_name(&now, item) : NULL;
  return g_strcmp0(name, again) == 0 && work_item_has_lasted(heap, &now, item) ? g_steal_pointer(&name) : NULL;
}

// A job is counted when it gets its kind. With no heap, that is the kind of those that could not be named.
static void name_job(Executor *executor, const Heap *heap, Job *job) {
  if (job->kind)
    return;
  if (heap && !job->stamp)
    job->stamp = work_item_stamp(heap, job->item);
  g_autofree char *name = heap && job->stamp ? read_name(executor, heap, job->item) : NULL;
  if (name) {
    job->kind = g_intern_string(name);
    g_hash_table_add(executor->kinds, (void *)job->kind);
  }
  job->kind = job_kind(job);
  ledger_kind(executor->ledger, job->kind)->jobs++;
}

// The front first, as those jobs leave first.
static void name_queued(Executor *executor, const Interpreter *interpreter) {
  Queue *queue = &executor->queue;
  // Pages that were read before the queue may be older than its newest jobs.
  Capture *pages = page_cache_new(executor->process->target);
  Heap heap = heap_of_capture(interpreter, pages);
  for (unsigned count = 0; count < NAMES_PER_LOOK && queue->named < queue_count(queue); count++)
    name_job(executor, &heap, queue_job(queue, queue->named++));
  capture_free(pages);
}

static void note_wait(Executor *executor, const Job *job, uint64_t until_ns) {
  histogram_add(&ledger_kind(executor->ledger, job->kind)->wait_ns, until_ns - MIN(job->submitted_ns, until_ns), 1);
}

static void finish(Executor *executor, StartedJob *job, uint64_t finished_ns) {
  job->finished_ns = MAX(finished_ns, job->started_ns);
  histogram_add(&ledger_kind(executor->ledger, job->job.kind)->run_ns, job->finished_ns - job->started_ns, 1);
  starving_note_finish(&executor->starving, job);
}

// Moves the job that `seen` describes out of the list, if it is in it.
static bool take_job(GArray *jobs, StartedJob *seen) {
  for (guint i = jobs->len; i--;) {
    const StartedJob *known = &g_array_index(jobs, StartedJob, i);
    if (known->job.item == seen->job.item && (!known->job.stamp || known->job.stamp == seen->job.stamp)) {
      uint64_t stamp = seen->job.stamp;
      *seen = *known;
      seen->job.stamp = stamp;
      seen->finished_ns = 0;
      g_array_remove_index_fast(jobs, i);
      return true;
    }
  }
  return false;
}

// A job that is new to the executor has found a free worker.
static GArray *read_running(const Heap *heap, const GPtrArray *workers, Look look) {
  GArray *running = new_started_jobs();
  for (guint i = 0; i < workers->len; i++) {
    const Hand *hand = workers->pdata[i];
    StartedJob seen = {.job = {hand->item, .submitted_ns = look.appeared_ns}, .started_ns = look.appeared_ns};
    seen.job.stamp = seen.job.item ? work_item_stamp(heap, seen.job.item) : 0;
    if (seen.job.stamp)
      g_array_append_val(running, seen);
  }
  return running;
}

static void note_start(Executor *executor, const Heap *heap, StartedJob *job) {
  name_job(executor, heap, &job->job);
  note_wait(executor, &job->job, job->started_ns);
  starving_note_start(&executor->starving, job, executor->is_full);
}

// Gives each running job its history, and takes it out of the list that held it. Returns how many have just started.
static guint recognise(Executor *executor, const Heap *heap, GArray *running, GArray *left) {
  guint starts = 0;
  Heap now = heap_of_target(heap->interpreter, executor->process->target);
  for (guint i = 0; i < running->len; i++) {
    StartedJob *job = &g_array_index(running, StartedJob, i);
    if (take_job(executor->running, job) || take_job(executor->unseen, job))
      continue;
    // One that has finished since its worker was read has lost its stamp, and would be counted again.
    if (!take_job(left, job) && !work_item_has_lasted(heap, &now, job->job.item)) {
      g_array_remove_index_fast(running, i--);
      continue;
    }
    note_start(executor, heap, job);
    starts++;
  }
  return starts;
}

// Takes both lists. Returns whether any job has started or finished.
static bool account(Executor *executor, const Heap *heap, GArray *running, GArray *left, Look look) {
  guint changes = recognise(executor, heap, running, left);
  for (guint i = 0; i < left->len; i++) {
    StartedJob *job = &g_array_index(left, StartedJob, i);
    note_start(executor, NULL, job);
    // If it has finished, it shared the workers' time with the others that have.
    job->finished_ns = job->started_ns + (look.now_ns - look.appeared_ns) * MIN(executor->size, left->len) / left->len;
  }
  changes += left->len + executor->running->len;
  for (guint i = 0; i < executor->running->len; i++)
    finish(executor, &g_array_index(executor->running, StartedJob, i), look.vanished_ns);
  for (guint i = 0; i < executor->unseen->len; i++) {
    StartedJob *job = &g_array_index(executor->unseen, StartedJob, i);
    finish(executor, job, job->finished_ns);
  }
  g_array_unref(executor->running);
  g_array_unref(executor->unseen);
  executor->running = running;
  executor->unseen = left;
  return changes;
}

// The jobs that no free worker could take.
static uint64_t backlog(const Executor *executor) {
  uint64_t free_workers = executor->size - MIN(executor->running->len, executor->size);
  return executor->queue.length - MIN(free_workers, executor->queue.length);
}

static PoolState state_of(const Executor *executor) {
  return (PoolState){&executor->queue, executor->running, executor->is_full, executor->looked_ns};
}

static void read_queue(Executor *executor, const Heap *heap, const GPtrArray *workers, Look look, GArray *left) {
  uint64_t object = workers->len ? ((const Hand *)workers->pdata[0])->worker.queue : 0;
  if (queue_update(&executor->queue, heap, object, look, left))
    executor->failed_looks = 0;
  else if (++executor->failed_looks == MAX_FAILED_LOOKS)
    observed_gap(executor->process, GAP_POOL, "a ThreadPoolExecutor's queue was not observed",
                 "it is not a queue.SimpleQueue", "Leave the executor's _work_queue as it is.");
}

Activity executor_look(Executor *executor, const Heap *heap, const GPtrArray *workers, Look look) {
  ledger_extend(executor->ledger, look.appeared_ns, backlog(executor), executor->running->len);
  uint64_t earlier_length = executor->queue.length;
  // The workers were read first, so a job that has been taken since is missed for one look, rather than seen twice.
  GArray *running = read_running(heap, workers, look);
  GArray *left = new_started_jobs();
  read_queue(executor, heap, workers, look, left);
  bool has_changed = account(executor, heap, running, left, look) || executor->queue.length != earlier_length;
  name_queued(executor, heap->interpreter);
  executor->is_full = backlog(executor) || (workers->len && running->len == workers->len);
  executor->looked_ns = look.now_ns;
  ledger_extend(executor->ledger, look.now_ns, backlog(executor), running->len);
  bool is_computing;
  if (executor->queue.length && crew_probe(executor->process->target, workers, &is_computing))
    starving_note_probe(&executor->starving, is_computing);
  PoolState state = state_of(executor);
  starving_update(&executor->starving, &state);
  return has_changed ? ACTIVITY_CHANGED : running->len || executor->queue.length ? ACTIVITY_STEADY : ACTIVITY_IDLE;
}

void executor_flush(Executor *executor, uint64_t now_ns, bool is_end) {
  ledger_extend(executor->ledger, now_ns, backlog(executor), executor->running->len);
  for (guint i = 0; is_end && i < queue_count(&executor->queue); i++) {
    name_job(executor, NULL, queue_job(&executor->queue, i));
    note_wait(executor, queue_job(&executor->queue, i), executor->looked_ns);
  }
  ledger_send(executor->ledger, executor->queue.length + executor->running->len, is_end);
  PoolState state = state_of(executor);
  starving_send(&executor->starving, &state, is_end ? BLOCK_CUT_OFF : BLOCK_GROWING);
}
