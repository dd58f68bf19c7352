// Judges the limits on blocks and on delay.
#include "model/gate_steps.h"

typedef struct {
  Verdict *verdict;
  GPtrArray *findings;
  GHashTable *changes; // Change by the finding's id; empty without a baseline
} Trial;

static GPtrArray *findings_of(Verdict *verdict, const GPtrArray *blocks) {
  FindingSet set = finding_set_of_blocks(blocks, &verdict->policy->scope);
  g_array_append_val(verdict->finding_sets, set);
  return set.findings;
}

// The limits on sums are also broken by a finding that has become more frequent.
static bool baseline_accepts(const Trial *trial, const JudgedFinding *finding, LimitId id) {
  const Change *change = g_hash_table_lookup(trial->changes, finding->id);
  if (!change || change->kind == CHANGE_NEW || change->kind == CHANGE_WORSE)
    return false;
  return id == LIMIT_BLOCK ||
         change->after->total_ns <= tolerance_ceiling_ns(trial->verdict->policy->tolerance, change->before->total_ns);
}

static const AllowRule *outgrown_rule(const Policy *policy, const JudgedFinding *finding) {
  for (guint i = 0; i < policy->rules->len; i++) {
    const AllowRule *rule = &g_array_index(policy->rules, AllowRule, i);
    if (rule->ceiling_ns && finding->max_ns > rule->ceiling_ns && rule_matches_blame(rule, &finding->blame))
      return rule;
  }
  return NULL;
}

// Returns false if the baseline accepts the finding.
static bool accuse(const Trial *trial, const JudgedFinding *finding, LimitId id, uint64_t measured) {
  if (baseline_accepts(trial, finding, id))
    return false;
  const Change *change = g_hash_table_lookup(trial->changes, finding->id);
  Breach breach = {.limit = id,
                   .measured = measured,
                   .process = finding->longest->loop->process,
                   .finding = finding,
                   .before = change ? change->before : NULL,
                   .newcomer = change ? change->newcomer : NULL,
                   .outgrown = outgrown_rule(trial->verdict->policy, finding)};
  g_array_append_val(trial->verdict->breaches, breach);
  return true;
}

static void judge_blocks(const Trial *trial, uint64_t limit_ns) {
  Verdict *verdict = trial->verdict;
  for (guint i = 0; i < trial->findings->len; i++) {
    const JudgedFinding *finding = trial->findings->pdata[i];
    verdict->measured[LIMIT_BLOCK] = MAX(verdict->measured[LIMIT_BLOCK], finding->max_ns);
    if (finding->max_ns > limit_ns)
      accuse(trial, finding, LIMIT_BLOCK, finding->max_ns);
  }
}

static void judge_delay(const Trial *trial, const Loop *loop, const GPtrArray *blocks, uint64_t limit_ns) {
  Verdict *verdict = trial->verdict;
  uint64_t delay_ns = (verdict->policy->scope.wall ? loop->figures.delay_ns : loop->figures.own_delay_ns).p99;
  verdict->measured[LIMIT_DELAY_P99] = MAX(verdict->measured[LIMIT_DELAY_P99], delay_ns);
  if (delay_ns <= limit_ns)
    return;
  const GPtrArray *findings = findings_of(verdict, blocks);
  bool is_explained = false;
  for (guint i = 0; i < findings->len; i++) {
    const JudgedFinding *finding = findings->pdata[i];
    if (finding->stage == STAGE_RUNNING && finding->max_ns > limit_ns) {
      accuse(trial, finding, LIMIT_DELAY_P99, delay_ns);
      is_explained = true;
    }
  }
  if (!is_explained)
    g_array_append_vals(verdict->breaches, &(Breach){LIMIT_DELAY_P99, delay_ns, .process = loop->process}, 1);
}

static void judge_delays(const Trial *trial, uint64_t limit_ns) {
  const Report *report = trial->verdict->report;
  g_autoptr(GPtrArray) blocks_by_loop = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
  for (guint i = 0; i < report->loops->len; i++)
    g_ptr_array_add(blocks_by_loop, g_ptr_array_new());
  for (guint i = 0; i < report->blocks->len; i++) {
    Block *block = report->blocks->pdata[i];
    g_ptr_array_add(blocks_by_loop->pdata[block->loop->id], block);
  }
  for (guint i = 0; i < report->loops->len; i++)
    if (scope_has_loop(&trial->verdict->policy->scope, report->loops->pdata[i]))
      judge_delay(trial, report->loops->pdata[i], blocks_by_loop->pdata[i], limit_ns);
}

static int compare_totals(const void *left, const void *right) {
  const JudgedFinding *one = *(JudgedFinding *const *)left, *other = *(JudgedFinding *const *)right;
  return (one->total_ns < other->total_ns) - (one->total_ns > other->total_ns);
}

// Accuses the largest findings, until the rest would be within the limit.
static void judge_total(const Trial *trial, uint64_t limit_ns) {
  uint64_t total_ns = 0;
  for (guint i = 0; i < trial->findings->len; i++)
    total_ns += ((const JudgedFinding *)trial->findings->pdata[i])->total_ns;
  trial->verdict->measured[LIMIT_BLOCKED] = total_ns;
  g_ptr_array_sort(trial->findings, compare_totals);
  uint64_t rest_ns = total_ns;
  for (guint i = 0; i < trial->findings->len && rest_ns > limit_ns; i++) {
    const JudgedFinding *finding = trial->findings->pdata[i];
    rest_ns -= accuse(trial, finding, LIMIT_BLOCKED, total_ns) ? finding->total_ns : 0;
  }
}

static void note_changes(const Trial *trial, GArray *changes) {
  for (guint i = 0; i < changes->len; i++) {
    Change *change = &g_array_index(changes, Change, i);
    if (!change->after)
      continue;
    g_hash_table_insert(trial->changes, (char *)change->after->id, change);
    if (baseline_accepts(trial, change->after, LIMIT_BLOCK))
      removal_add(&trial->verdict->omissions[OMITTED_BASELINE].removal, change->after->count, change->after->total_ns,
                  change->after->max_ns);
  }
}

void gate_judge_loops(Verdict *verdict) {
  const Policy *policy = verdict->policy;
  g_autoptr(GHashTable) changes_by_id = g_hash_table_new(g_str_hash, g_str_equal);
  Trial trial = {verdict, findings_of(verdict, verdict->report->blocks), changes_by_id};
  g_autoptr(GArray) changes = NULL;
  if (policy->baseline) {
    FindingSet found = {trial.findings, verdict->report->threshold_ns, .wall = policy->scope.wall};
    changes = diff_compare(policy->baseline, &found, policy->tolerance, policy->limits[LIMIT_BLOCK].amount);
    note_changes(&trial, changes);
  }
  if (policy->limits[LIMIT_BLOCK].name)
    judge_blocks(&trial, policy->limits[LIMIT_BLOCK].amount);
  if (policy->limits[LIMIT_DELAY_P99].name)
    judge_delays(&trial, policy->limits[LIMIT_DELAY_P99].amount);
  if (policy->limits[LIMIT_BLOCKED].name)
    judge_total(&trial, policy->limits[LIMIT_BLOCKED].amount);
}
