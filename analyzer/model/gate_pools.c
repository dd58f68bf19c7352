// Judges the limits on thread pools, and says when a pool may have gone unobserved.
#include "model/gate_steps.h"

// Where no pool was seen in one of these, none was used.
static const char *const OBSERVED_RUNTIMES[] = {"node", "python", NULL};

static const double NOTABLE_SHARE = 0.1;

static bool is_judged(const Verdict *verdict, const Process *process) {
  return !scope_of_process(&verdict->policy->scope, process->pid, process->name);
}

static uint64_t peak_in_baseline(const FindingSet *baseline, const Pool *pool, LimitId id, const char *holder) {
  uint64_t most = 0;
  for (guint i = 0; baseline && i < baseline->pools->len; i++) {
    const PoolPeak *peak = &g_array_index(baseline->pools, PoolPeak, i);
    if (!g_strcmp0(peak->process, pool->process->name) && !g_strcmp0(peak->kind, pool->kind) &&
        !g_strcmp0(peak->holder, holder))
      most = MAX(most, id == LIMIT_QUEUE_DEPTH ? peak->depth : peak->wait_ns);
  }
  return most;
}

// A tolerance that is a duration says nothing of a depth.
static bool is_no_worse(Tolerance tolerance, const Breach *breach) {
  if (breach->limit == LIMIT_QUEUE_WAIT)
    return breach->peak_before && breach->measured <= tolerance_ceiling_ns(tolerance, breach->peak_before);
  double percent = tolerance.is_percent ? (double)tolerance.amount : 0;
  return (double)breach->measured <= (double)breach->peak_before * (1 + percent / 100);
}

// A wait is compared with those that the same kind of job caused, so that a known starvation hides no new one.
static Breach breach_of(const Policy *policy, const Pool *pool, LimitId id, uint64_t measured,
                        const Starvation *starvation) {
  bool has_holder = id == LIMIT_QUEUE_WAIT && starvation && starvation->holder_count;
  const char *holder = has_holder ? starvation->holders[0].kind : NULL;
  return (Breach){id,
                  measured,
                  pool->process,
                  .pool = pool,
                  .starvation = starvation,
                  .peak_before = peak_in_baseline(policy->baseline, pool, id, holder)};
}

static bool breaks_limit(const Policy *policy, const Breach *breach) {
  const Limit *limit = &policy->limits[breach->limit];
  return limit->name && breach->measured > limit->amount && !is_no_worse(policy->tolerance, breach);
}

// Returns whether it breaks the limit.
static bool measure(Verdict *verdict, const Pool *pool, LimitId id, uint64_t measured, const Starvation *starvation) {
  verdict->measured[id] = MAX(verdict->measured[id], measured);
  Breach breach = breach_of(verdict->policy, pool, id, measured, starvation);
  bool is_broken = breaks_limit(verdict->policy, &breach);
  if (is_broken)
    g_array_append_val(verdict->breaches, breach);
  return is_broken;
}

bool holder_is_notable(const Starvation *starvation, const JobGroup *holder) {
  double most_ns = 0;
  for (const JobGroup *other = starvation->holders; other < starvation->holders + starvation->holder_count; other++)
    most_ns = MAX(most_ns, (double)other->jobs * (double)other->longest_ns);
  return (double)holder->jobs * (double)holder->longest_ns >= NOTABLE_SHARE * most_ns;
}

// Returns the number of rules if there is none.
static guint find_rule(const GArray *rules, const Pool *pool, const Starvation *starvation, const JobGroup *holder) {
  guint at = 0;
  while (at < rules->len && !(rule_matches_jobs(&g_array_index(rules, AllowRule, at), pool, holder) &&
                              rule_admits(&g_array_index(rules, AllowRule, at), starvation->max_wait_ns)))
    at++;
  return at;
}

// Every notable holder needs a rule.
static bool accept_starvation(Verdict *verdict, const Pool *pool, const Starvation *starvation) {
  const GArray *rules = verdict->policy->rules;
  g_autofree bool *is_used = g_new0(bool, rules->len + 1);
  for (uint32_t i = 0; i < starvation->holder_count; i++)
    if (holder_is_notable(starvation, &starvation->holders[i]))
      is_used[find_rule(rules, pool, starvation, &starvation->holders[i])] = true;
  if (!starvation->holder_count || is_used[rules->len])
    return false;
  for (guint i = 0; i < rules->len; i++)
    if (is_used[i])
      removal_add(&verdict->starvations_accepted[i], 1, starvation->max_wait_ns, starvation->max_wait_ns);
  return true;
}

// Waits under the threshold make no starvation, so no rule can vouch for them; nor for one longer than any starvation.
static void measure_waits(Verdict *verdict, const Pool *pool) {
  const Starvation *worst = NULL;
  Breach worst_breach = {0};
  for (guint i = 0; i < pool->starvations->len; i++) {
    const Starvation *starvation = pool->starvations->pdata[i];
    if (accept_starvation(verdict, pool, starvation))
      continue;
    worst = !worst || starvation->max_wait_ns > worst->max_wait_ns ? starvation : worst;
    Breach breach = breach_of(verdict->policy, pool, LIMIT_QUEUE_WAIT, starvation->max_wait_ns, starvation);
    if (breach.measured > worst_breach.measured && breaks_limit(verdict->policy, &breach))
      worst_breach = breach;
  }
  uint64_t threshold_ns = pool->process->run->header.threshold_ns;
  bool is_broken = false;
  if (worst == pool->worst || pool->max_wait_ns > pool->worst->max_wait_ns + threshold_ns)
    is_broken = measure(verdict, pool, LIMIT_QUEUE_WAIT, pool->max_wait_ns, pool->worst);
  else if (worst)
    is_broken = measure(verdict, pool, LIMIT_QUEUE_WAIT, worst->max_wait_ns, worst);
  else if (verdict->policy->limits[LIMIT_QUEUE_WAIT].amount < threshold_ns)
    verdict_doubt(verdict, 1U << LIMIT_QUEUE_WAIT, "Record again with a threshold no higher than the limit.",
                  "waits under the threshold cannot be told from those that allow rules accept.");
  if (!is_broken && worst_breach.measured)
    g_array_append_val(verdict->breaches, worst_breach);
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
    measure(verdict, pool, LIMIT_QUEUE_DEPTH, pool->depth.max, pool->worst);
    measure_waits(verdict, pool);
    doubt_waits(verdict, pool);
  }
  doubt_unseen_pools(verdict, with_pools);
}
