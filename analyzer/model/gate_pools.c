// Judges the limits on thread pools, and says when a pool may have gone unobserved.
#include "model/gate_steps.h"

// Where no pool was seen in one of these, none was used.
static const char *const OBSERVED_RUNTIMES[] = {"node", "python", NULL};

static bool is_judged(const Verdict *verdict, const Process *process) {
  return !scope_of_process(&verdict->policy->scope, process->pid, process->name);
}

static void measure(Verdict *verdict, const Pool *pool, LimitId id, uint64_t measured) {
  const Limit *limit = &verdict->policy->limits[id];
  verdict->measured[id] = MAX(verdict->measured[id], measured);
  Breach breach = {id, measured, pool->process, .pool = pool, .starvation = pool->worst};
  if (limit->name && measured > limit->amount)
    g_array_append_val(verdict->breaches, breach);
}

static void doubt_waits(Verdict *verdict, const Pool *pool) {
  if (!pool->all.wait_ns.count && !pool->max_wait_ns && (pool->sampled || pool->all.jobs > pool->all.cancelled))
    verdict_doubt(verdict, 1U << LIMIT_QUEUE_WAIT, "Limit it with --max-queue-depth instead.",
                  "the waits of the %s pool of %s could not be observed.", pool->kind, pool->process->name);
}

// A process without a pool, of a runtime whose pools cannot be seen, is left out if others had pools to judge.
static void doubt_unseen_pools(Verdict *verdict, GHashTable *with_pools) {
  for (guint i = 0; i < verdict->report->processes->len; i++) {
    const Process *process = verdict->report->processes->pdata[i];
    if (!is_judged(verdict, process) || g_hash_table_contains(with_pools, process) ||
        g_strv_contains(OBSERVED_RUNTIMES, process->runtime ?: ""))
      continue;
    if (!g_hash_table_size(with_pools)) {
      verdict_doubt(verdict, POOL_LIMITS, "Drop the limit on pools, or choose other processes with --process.",
                    "no thread pool was seen in %s; only libuv's and Python's can be observed.", process->name);
      return;
    }
    verdict_omit_process(verdict, OMITTED_UNKNOWN_POOLS, process->name);
  }
}

void gate_judge_pools(Verdict *verdict) {
  const Limit *limits = verdict->policy->limits;
  if (!limits[LIMIT_QUEUE_DEPTH].name && !limits[LIMIT_QUEUE_WAIT].name)
    return;
  g_autoptr(GHashTable) with_pools = g_hash_table_new(NULL, NULL);
  for (guint i = 0; i < verdict->report->pools->len; i++) {
    const Pool *pool = verdict->report->pools->pdata[i];
    if (!is_judged(verdict, pool->process))
      continue;
    g_hash_table_add(with_pools, (void *)pool->process);
    measure(verdict, pool, LIMIT_QUEUE_DEPTH, pool->depth.max);
    measure(verdict, pool, LIMIT_QUEUE_WAIT, pool->max_wait_ns);
    doubt_waits(verdict, pool);
  }
  doubt_unseen_pools(verdict, with_pools);
}
