#include "model/diff.h"

#include <string.h>

#include "common/units.h"
#include "model/diff_newcomers.h"
#include "model/identity.h"
#include "recording/order.h"

// A percentage of a short block is less than its length varies by.
static const uint64_t LEAST_MARGIN_NS = 10 * NS_PER_MS;
// The share of a block with which a second culprit may come first in another run.
static const double RIVAL_SHARE = 0.3;

JudgedFinding *judged_finding_new(GPtrArray *contributors) {
  JudgedFinding finding = {.blocks = g_ptr_array_new(), .contributors = g_ptr_array_ref(contributors)};
  return g_memdup2(&finding, sizeof finding);
}

void judged_finding_free(void *finding) {
  g_ptr_array_unref(((JudgedFinding *)finding)->blocks);
  g_ptr_array_unref(((JudgedFinding *)finding)->contributors);
  g_free(finding);
}

static void add_block(JudgedFinding *finding, const Block *block, const Scope *scope) {
  g_ptr_array_add(finding->blocks, (void *)block);
  finding->was_sampled = block->finding->blame.stack;
  finding->count += block->tally.count;
  finding->total_ns += scope_time_ns(scope, &block->tally.time);
  if (scope_max_ns(scope, &block->tally) <= finding->max_ns)
    return;
  g_strlcpy(finding->id, block->finding->id, sizeof finding->id);
  finding->stage = block->stage;
  const Frame *own = block->blame->culprit, *settled = block->finding->blame.culprit;
  finding->blame = own && settled && function_key(own) == function_key(settled) ? *block->blame : block->finding->blame;
  finding->time = block->time;
  finding->max_ns = scope_max_ns(scope, &block->tally);
  finding->longest = block;
}

static void add_peaks(GArray *peaks, const Pool *pool) {
  PoolPeak peak = {g_intern_string(pool->process->name), g_intern_string(pool->kind), pool->depth.max,
                   .wait_ns = pool->max_wait_ns};
  g_array_append_val(peaks, peak);
  for (guint i = 0; i < pool->starvations->len; i++) {
    const Starvation *starvation = pool->starvations->pdata[i];
    peak.wait_ns = starvation->max_wait_ns;
    for (uint32_t at = 0; at < starvation->holder_count; at++) {
      peak.holder = g_intern_string(starvation->holders[at].kind);
      g_array_append_val(peaks, peak);
    }
  }
}

static bool is_whole(const Report *report) {
  for (guint i = 0; i < report->gaps->len; i++) {
    const Gap *gap = report->gaps->pdata[i];
    if (gap->kind == GAP_LOOPS && !gap->process)
      return false;
  }
  return report->complete;
}

FindingSet finding_set_of_blocks(const GPtrArray *blocks, const Scope *scope) {
  FindingSet set = {.findings = g_ptr_array_new_with_free_func(judged_finding_free)};
  g_autoptr(GHashTable) judged = g_hash_table_new(NULL, NULL);
  for (guint i = 0; i < blocks->len; i++) {
    const Block *block = blocks->pdata[i];
    const Process *process = block->loop->process;
    if (scope_max_ns(scope, &block->tally) < process->run->header.threshold_ns ||
        scope_of_block(scope, process->pid, process->name, block->loop->role, block->stage))
      continue;
    JudgedFinding *finding = g_hash_table_lookup(judged, block->finding);
    if (!finding) {
      finding = judged_finding_new(block->finding->contributors);
      g_ptr_array_add(set.findings, finding);
      g_hash_table_insert(judged, (void *)block->finding, finding);
    }
    add_block(finding, block, scope);
  }
  finding_set_sort(&set);
  return set;
}

FindingSet finding_set_of_report(const Report *report, const Scope *scope) {
  const Run *first = report->runs->len ? report->runs->pdata[0] : NULL;
  FindingSet set = {finding_set_of_blocks(report->blocks, scope).findings, report->threshold_ns,
                    first ? first->header.directory : NULL, .wall = scope->wall, .is_whole = is_whole(report)};
  for (guint i = 0; i < report->loops->len && !set.has_loop; i++)
    set.has_loop = scope_has_loop(scope, report->loops->pdata[i]);
  set.pools = g_array_new(false, false, sizeof(PoolPeak));
  for (guint i = 0; i < report->pools->len; i++)
    add_peaks(set.pools, report->pools->pdata[i]);
  return set;
}

static int longest_first(const JudgedFinding *one, const JudgedFinding *other) {
  return ORDER(other->max_ns, one->max_ns);
}

static int compare_findings(const void *one, const void *other) {
  return longest_first(*(JudgedFinding *const *)one, *(JudgedFinding *const *)other);
}

void finding_set_sort(FindingSet *set) {
  g_ptr_array_sort(set->findings, compare_findings);
}

void finding_set_clear(FindingSet *set) {
  g_clear_pointer(&set->pools, g_array_unref);
  g_clear_pointer(&set->findings, g_ptr_array_unref);
}

uint64_t tolerance_ceiling_ns(Tolerance tolerance, uint64_t old_ns) {
  if (!tolerance.is_percent || !tolerance.amount)
    return old_ns + tolerance.amount;
  double margin_ns = MIN((double)old_ns * (double)tolerance.amount / 100, (double)G_MAXINT64);
  return old_ns + MAX((uint64_t)margin_ns, LEAST_MARGIN_NS);
}

static void *key_of(const Frame *culprit, const char *operation, Stage stage) {
  return GSIZE_TO_POINTER(finding_key(&(Attribution){.culprit = culprit, .operation = operation}, stage));
}

// The candidate that the sample speaks for, unless a frame further in speaks for the finding itself.
static const JudgedFinding *favourite_of(const Sample *sample, const JudgedFinding *finding, GHashTable *candidates) {
  void *own_key = key_of(finding->blame.culprit, finding->blame.operation, finding->stage);
  const char *operations[] = {sample->operation ?: sample->call, NULL};
  for (uint32_t i = 0; sample->stack && i < sample->stack->depth; i++) {
    for (size_t j = 0; j < G_N_ELEMENTS(operations); j++) {
      void *key = key_of(sample->stack->frames[i], operations[j], finding->stage);
      const JudgedFinding *candidate = g_hash_table_lookup(candidates, key);
      if (candidate || key == own_key)
        return candidate;
    }
  }
  return NULL;
}

// When two culprits share a block about evenly, chance decides whose finding it is. Returns the other's.
static const JudgedFinding *find_rival(const JudgedFinding *finding, GHashTable *candidates) {
  const Block *block = finding->longest;
  g_autoptr(GHashTable) weights = g_hash_table_new(NULL, NULL);
  for (uint32_t i = 0; block && i < block->sample_count; i++) {
    const JudgedFinding *rival = favourite_of(&block->samples[i], finding, candidates);
    uint64_t weight_ns = GPOINTER_TO_SIZE(g_hash_table_lookup(weights, rival)) + block->samples[i].weight_ns;
    if (rival && (double)weight_ns >= RIVAL_SHARE * (double)block->duration_ns)
      return rival;
    g_hash_table_insert(weights, (void *)rival, GSIZE_TO_POINTER(weight_ns));
  }
  return NULL;
}

static void pair_rivals(GArray *changes, GHashTable *unmatched) {
  g_autoptr(GHashTable) candidates = g_hash_table_new(NULL, NULL);
  GHashTableIter findings;
  g_hash_table_iter_init(&findings, unmatched);
  for (void *value; g_hash_table_iter_next(&findings, NULL, &value);) {
    const JudgedFinding *finding = value;
    if (finding->blame.culprit)
      g_hash_table_insert(candidates, key_of(finding->blame.culprit, finding->blame.operation, finding->stage), value);
  }
  for (guint i = 0; i < changes->len; i++) {
    Change *change = &g_array_index(changes, Change, i);
    const JudgedFinding *rival = change->before ? NULL : find_rival(change->after, candidates);
    if (rival && g_hash_table_remove(unmatched, rival->id))
      change->before = rival;
  }
}

static ChangeKind kind_of(const Change *change, Tolerance tolerance) {
  if (!change->before || !change->after)
    return change->after ? CHANGE_NEW : CHANGE_GONE;
  if (change->after->max_ns > tolerance_ceiling_ns(tolerance, change->before->max_ns))
    return CHANGE_WORSE;
  return change->before->max_ns > tolerance_ceiling_ns(tolerance, change->after->max_ns) ? CHANGE_BETTER : CHANGE_SAME;
}

static int compare_changes(const void *left, const void *right) {
  const Change *one = left, *other = right;
  if (one->kind != other->kind)
    return (int)one->kind - (int)other->kind;
  return longest_first(one->after ?: one->before, other->after ?: other->before);
}

GArray *diff_compare(const FindingSet *before, const FindingSet *after, Tolerance tolerance, uint64_t least_ns) {
  GArray *changes = g_array_new(false, false, sizeof(Change));
  g_autoptr(GHashTable) unmatched = g_hash_table_new(g_str_hash, g_str_equal);
  for (guint i = 0; i < before->findings->len; i++) {
    JudgedFinding *finding = before->findings->pdata[i];
    g_hash_table_insert(unmatched, finding->id, finding);
  }
  for (guint i = 0; i < after->findings->len; i++) {
    const JudgedFinding *finding = after->findings->pdata[i];
    g_array_append_vals(changes, &(Change){.before = g_hash_table_lookup(unmatched, finding->id), .after = finding}, 1);
    g_hash_table_remove(unmatched, finding->id);
  }
  pair_rivals(changes, unmatched);
  for (guint i = 0; i < before->findings->len; i++) {
    const JudgedFinding *finding = before->findings->pdata[i];
    if (g_hash_table_contains(unmatched, finding->id))
      g_array_append_vals(changes, &(Change){.before = finding}, 1);
  }
  for (guint i = 0; i < changes->len; i++)
    g_array_index(changes, Change, i).kind = kind_of(&g_array_index(changes, Change, i), tolerance);
  newcomers_mark(changes, before, after, least_ns);
  g_array_sort(changes, compare_changes);
  return changes;
}
