#include "preload/pool/figures.h"

#include "common/system.h"
#include "preload/pool/lane.h"
#include "preload/pool/spells.h"
#include "preload/thread.h"

// A reading takes about a thousandth of this.
static const uint64_t GAUGE_AFTER_NS = 10 * NS_PER_MS;

static uint64_t smaller(uint64_t left, uint64_t right) {
  return left < right ? left : right;
}

// Adds the time since the last change to the sums, and returns the time.
static uint64_t advance(Figures *figures) {
  SharedPool *pool = figures->shared;
  uint64_t now_ns = clock_now(&figures->clock);
  now_ns = now_ns > pool->changed_ns ? now_ns : pool->changed_ns; // it may step back as it is tied to the real one
  uint64_t elapsed_ns = now_ns - pool->changed_ns;
  PUBLISH(pool->changed_ns, now_ns);
  PUBLISH_ADD(pool->depth_ns[bucket_of(pool->depth)], elapsed_ns);
  PUBLISH_ADD(pool->busy_ns, pool->busy * elapsed_ns);
  holdups_add(&pool->holdups, pool->flow, elapsed_ns);
  if (pool->depth)
    figures->last_backlog_ns = now_ns;
  return now_ns;
}

// The depth leaves out the jobs that an idle worker is about to take. Look-ups get half of the workers.
static void update_depth(const Figures *figures) {
  SharedPool *pool = figures->shared;
  uint64_t ordinary = pool->lanes[LANE_ORDINARY].queued;
  uint64_t lookups = pool->lanes[LANE_LOOKUPS].queued;
  uint32_t lookup_share = (pool->size + 1) / 2;
  uint64_t runnable = ordinary + smaller(lookups, lookup_share - smaller(figures->running_lookups, lookup_share));
  uint64_t idle = pool->size - pool->busy;
  uint64_t depth = ordinary + lookups - smaller(runnable, idle);
  if (depth > pool->max_depth)
    PUBLISH(pool->max_depth, depth);
  if (pool->busy > pool->max_busy)
    PUBLISH(pool->max_busy, pool->busy);
  PUBLISH(pool->depth, depth);
  PUBLISH(pool->flow, !depth ? FLOW_FREE : runnable < idle ? FLOW_CAPPED : FLOW_FULL);
}

static void count_duration(SharedKind *kind, Durations *durations, uint64_t duration_ns) {
  if (duration_ns > durations->max_ns)
    PUBLISH(durations->max_ns, duration_ns);
  PUBLISH_ADD(durations->counts[bucket_of(duration_ns)], 1);
  PUBLISH_ADD(kind->events, 1);
}

void figures_submit(Figures *figures, const Node *node, const JobRequest *request, uint32_t signature) {
  SharedPool *pool = figures->shared;
  uint64_t now_ns = advance(figures);
  Batch job = {(uint64_t)node, now_ns, now_ns, pool->holdups, 1, request->kind, signature};
  lane_push(&pool->lanes[request->lane], &job);
  PUBLISH_ADD(pool->kinds[request->kind].jobs, 1);
  PUBLISH_ADD(pool->kinds[request->kind].events, 1);
  update_depth(figures);
}

static void end_wait(Figures *figures, const Batch *job, const JobRequest *request, uint64_t now_ns) {
  SharedPool *pool = figures->shared;
  SpellType type =
      wait_type(now_ns - job->first_ns, request->lane, job->holdups, pool->holdups, settings.session.threshold_ns);
  if (type == SPELL_NONE)
    return;
  figures->last_backlog_ns = now_ns;
  Spell wait = {
      .from_ns = job->first_ns, .to_ns = now_ns, .signature = job->signature, .kind = request->kind, .type = type};
  spells_add(pool, &figures->slice_start_ns, wait);
}

void figures_cancel(Figures *figures, const Node *node, const JobRequest *request) {
  SharedPool *pool = figures->shared;
  uint64_t now_ns = advance(figures);
  Batch job;
  if (!lane_remove(&pool->lanes[request->lane], (uint64_t)node, &job))
    return;
  if (job.jobs)
    end_wait(figures, &job, request, now_ns);
  PUBLISH_ADD(pool->kinds[request->kind].cancelled, 1);
  PUBLISH_ADD(pool->kinds[request->kind].events, 1);
  update_depth(figures);
}

static bool enrol(SharedPool *pool, Worker *worker) {
  uint32_t count = pool->worker_count;
  if (count >= pool->size || count >= MAX_WORKERS)
    return false;
  worker->shared = &pool->workers[count];
  worker->shared->tid = (int32_t)SYSTEM_CALL(gettid);
  PUBLISH(pool->worker_count, count + 1);
  return true;
}

bool figures_start(Figures *figures, Worker *worker, const Node *node, const JobRequest *request) {
  SharedPool *pool = figures->shared;
  if (UNLIKELY(!worker->shared) && !enrol(pool, worker))
    return false;
  uint64_t now_ns = advance(figures);
  Batch job = lane_pop(&pool->lanes[request->lane], (uint64_t)node, now_ns);
  SharedKind *kind = &pool->kinds[request->kind];
  count_duration(kind, &kind->waits, now_ns - job.first_ns);
  end_wait(figures, &job, request, now_ns);
  worker->lane = request->lane;
  worker->shared->kind = request->kind;
  worker->shared->signature = job.kind == request->kind ? job.signature : NO_SIGNATURE;
  PUBLISH(worker->shared->start_ns, now_ns);
  figures->running_lookups += request->lane == LANE_LOOKUPS;
  PUBLISH_ADD(pool->busy, 1);
  update_depth(figures);
  return true;
}

// An idle worker uses no core, so all that it has used since the last reading belongs to the jobs between.
static void take_gauge(Worker *worker, uint64_t ungauged_ns) {
  SharedWorker *shared = worker->shared;
  shared->ungauged_ns = worker->gauge_ns ? 0 : ungauged_ns;
  if (LIKELY(!worker->gauge_ns))
    return;
  worker->is_gauged = worker->gauge_ns >= shared->gauge_ns;
  worker->computing = (float)smaller(worker->gauge_ns - shared->gauge_ns, ungauged_ns) / (float)ungauged_ns;
  shared->gauge_ns = worker->gauge_ns;
  worker->gauge_ns = 0;
}

bool figures_end(Figures *figures, Worker *worker) {
  SharedPool *pool = figures->shared;
  uint64_t now_ns = advance(figures);
  uint64_t start_ns = worker->shared->start_ns;
  uint64_t ungauged_ns = worker->shared->ungauged_ns + now_ns - start_ns;
  if (UNLIKELY(!worker->gauge_ns && ungauged_ns >= GAUGE_AFTER_NS))
    return false;
  take_gauge(worker, ungauged_ns);
  PUBLISH(worker->shared->start_ns, 0);
  SharedKind *kind = &pool->kinds[worker->shared->kind];
  count_duration(kind, &kind->runs, now_ns - start_ns);
  PUBLISH(kind->last_end_ns, now_ns);
  if (start_ns < figures->last_backlog_ns) {
    uint64_t gauged_ns = worker->is_gauged ? now_ns - start_ns : 0;
    spells_add(pool, &figures->slice_start_ns,
               (Spell){.from_ns = start_ns,
                       .to_ns = now_ns,
                       .gauged_ns = gauged_ns,
                       .computing_ns = (uint64_t)((float)gauged_ns * worker->computing),
                       .signature = worker->shared->signature,
                       .kind = worker->shared->kind,
                       .type = SPELL_RUN});
  }
  figures->running_lookups -= worker->lane == LANE_LOOKUPS;
  PUBLISH_ADD(pool->busy, -1U);
  update_depth(figures);
  return true;
}

void worker_gauge(Worker *worker) {
  worker->gauge_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) + clock_runqueue_ns() ?: 1;
}
