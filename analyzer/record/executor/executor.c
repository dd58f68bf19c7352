#include "record/executor/executor.h"

#include "record/executor/starving.h"
#include "record/jobs/ledger.h"
#include "stacks/script_names.h"

enum { NAMES_PER_LOOK = 32, MAX_KINDS = 256, MAX_FAILED_LOOKS = 20 };

struct Executor {
  Observed *process;
  uint32_t size;
  Ledger *ledger;
  Starving starving;
  Queue queue;
  GArray *running; // of StartedJob
  // Those that have left the queue and were on no worker: they were on their way to one, or very short.
  GArray *unseen;
  GHashTable *kinds; // interned names
  uint64_t backlog;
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
    job->kind = script_name_keep(name);
    g_hash_table_add(executor->kinds, (void *)job->kind);
  }
  job->kind = job_kind(job);
  ledger_kind(executor->ledger, job->kind)->jobs++;
}

// The front first, as those jobs leave first.
static void name_queued(Executor *executor, const Interpreter *interpreter) {
  Queue *queue = &executor->queue;
  // Pages that were read before the queue may be older than its newest jobs.
  g_autoptr(Capture) pages = page_cache_new(executor->process->target);
  Heap heap = heap_of_capture(interpreter, pages);
  for (unsigned count = 0; count < NAMES_PER_LOOK && queue->named < queue_count(queue); count++)
    name_job(executor, &heap, queue_job(queue, queue->named++));
}

static void note_wait(Executor *executor, const Job *job, uint64_t until_ns) {
  histogram_add(&ledger_kind(executor->ledger, job->kind)->wait_ns, until_ns - MIN(job->submitted_ns, until_ns), 1);
}

static void finish(Executor *executor, StartedJob *job, uint64_t finished_ns) {
  job->finished_ns = MAX(finished_ns, job->started_ns);
  histogram_add(&ledger_kind(executor->ledger, job->job.kind)->run_ns, job->finished_ns - job->started_ns, 1);
  starving_note_finish(&executor->starving, job);
}

static StartedJob *find_job(GArray *jobs, const Job *seen) {
  for (guint i = jobs->len; i--;) {
    StartedJob *known = &g_array_index(jobs, StartedJob, i);
    if (known->job.item == seen->item && (!known->job.stamp || known->job.stamp == seen->stamp))
      return known;
  }
  return NULL;
}

// Moves the job that `seen` describes out of the list, if it is in it.
static bool take_job(GArray *jobs, StartedJob *seen) {
  const StartedJob *known = find_job(jobs, &seen->job);
  if (!known)
    return false;
  uint64_t stamp = seen->job.stamp;
  *seen = (StartedJob){known->job, known->started_ns, 0};
  seen->job.stamp = stamp;
  g_array_remove_index_fast(jobs, known - (StartedJob *)jobs->data);
  return true;
}

// A job that is new to the executor has found a free worker.
static GArray *read_running(const Executor *executor, const Heap *heap, const GPtrArray *workers, Look look) {
  GArray *running = new_started_jobs();
  Heap now = heap_of_target(heap->interpreter, executor->process->target);
  for (guint i = 0; i < workers->len; i++) {
    const Hand *hand = workers->pdata[i];
    StartedJob seen = {.job = {hand->item, .submitted_ns = look.appeared_ns}, .started_ns = look.appeared_ns};
    seen.job.stamp = seen.job.item ? work_item_stamp(heap, seen.job.item) : 0;
    // If the job has finished since its worker was read, the stamp may be that of a queued one with its address.
    if (seen.job.stamp && (find_job(executor->running, &seen.job) || worker_item(&now, &hand->worker) == hand->item))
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
  for (guint i = 0; i < running->len; i++) {
    StartedJob *job = &g_array_index(running, StartedJob, i);
    if (take_job(executor->running, job) || take_job(executor->unseen, job))
      continue;
    take_job(left, job);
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
    // Its worker may wait for the GIL before it takes hold of the job, or be too new to be known.
    if (i + executor->size >= executor->unseen->len && job_is_alive(&job->job, heap)) {
      job->finished_ns = look.now_ns;
      g_array_append_vals(left, job, 1);
    } else {
      finish(executor, job, job->finished_ns);
    }
  }
  g_array_unref(executor->running);
  g_array_unref(executor->unseen);
  executor->running = running;
  executor->unseen = left;
  return changes;
}

static uint64_t backlog_behind(const Executor *executor, guint busy_workers) {
  uint64_t free_workers = executor->size - MIN(busy_workers, executor->size);
  return executor->queue.length - MIN(free_workers, executor->queue.length);
}

// The jobs that have just been queued may be the sequels of those that seem to hold the workers.
static uint64_t read_backlog(const Executor *executor, const Interpreter *interpreter) {
  guint busy_workers = executor->running->len;
  if (executor->backlog || !backlog_behind(executor, busy_workers))
    return backlog_behind(executor, busy_workers);
  g_autoptr(Capture) pages = page_cache_new(executor->process->target);
  Heap heap = heap_of_capture(interpreter, pages);
  for (guint i = 0; i < executor->running->len; i++) {
    const Job *job = &g_array_index(executor->running, StartedJob, i).job;
    busy_workers -= !job_is_alive(job, &heap) || work_item_is_done(&heap, job->item);
  }
  return backlog_behind(executor, busy_workers);
}

static PoolState state_of(const Executor *executor) {
  return (PoolState){&executor->queue, executor->running, executor->is_full, executor->looked_ns};
}

static void read_queue(Executor *executor, const Heap *heap, const GPtrArray *workers, Look look, GArray *left) {
  uint64_t object = workers->len ? ((const Hand *)workers->pdata[0])->worker.queue : 0;
  if (queue_update(&executor->queue, executor->process->target, heap, object, look, left))
    executor->failed_looks = 0;
  else if (++executor->failed_looks == MAX_FAILED_LOOKS)
    observed_gap(executor->process, GAP_POOL, "a ThreadPoolExecutor's queue was not observed",
                 "it is not a queue.SimpleQueue", "Leave the executor's _work_queue as it is.");
}

Activity executor_look(Executor *executor, const Heap *heap, const GPtrArray *workers, Look look) {
  ledger_extend(executor->ledger, look.appeared_ns, executor->backlog, executor->running->len);
  uint64_t earlier_length = executor->queue.length;
  // The workers were read first, so a job that has been taken since is missed for one look, rather than seen twice.
  GArray *running = read_running(executor, heap, workers, look);
  GArray *left = new_started_jobs();
  read_queue(executor, heap, workers, look, left);
  bool has_changed = account(executor, heap, running, left, look) || executor->queue.length != earlier_length;
  executor->backlog = read_backlog(executor, heap->interpreter);
  name_queued(executor, heap->interpreter);
  executor->is_full = executor->backlog || (workers->len && running->len == workers->len);
  executor->looked_ns = look.now_ns;
  ledger_extend(executor->ledger, look.now_ns, executor->backlog, running->len);
  bool is_computing;
  if (executor->queue.length && crew_probe(executor->process->target, workers, &is_computing))
    starving_note_probe(&executor->starving, is_computing);
  PoolState state = state_of(executor);
  starving_update(&executor->starving, &state);
  return has_changed ? ACTIVITY_CHANGED : running->len || executor->queue.length ? ACTIVITY_STEADY : ACTIVITY_IDLE;
}

void executor_flush(Executor *executor, uint64_t now_ns, bool is_end) {
  ledger_extend(executor->ledger, now_ns, executor->backlog, executor->running->len);
  for (guint i = 0; is_end && i < queue_count(&executor->queue); i++) {
    name_job(executor, NULL, queue_job(&executor->queue, i));
    note_wait(executor, queue_job(&executor->queue, i), executor->looked_ns);
  }
  ledger_send(executor->ledger, executor->queue.length + executor->running->len, is_end);
  PoolState state = state_of(executor);
  starving_send(&executor->starving, &state, is_end ? BLOCK_CUT_OFF : BLOCK_GROWING);
}
