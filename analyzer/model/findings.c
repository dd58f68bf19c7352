// Gathers groups of blocks into findings, and gives each its id.
#include <stdlib.h>
#include <string.h>

#include "model/advice.h"
#include "model/ballots.h"
#include "model/habits.h"
#include "model/identity.h"
#include "model/state.h"
#include "recording/names.h"

static Group *group_of(const Block *block) {
  return (Group *)block->blame;
}

// Returns the groups that have blocks in the report, in the order of their first blocks.
static GPtrArray *tally_groups(Model *model) {
  const GPtrArray *blocks = model->report.blocks;
  GPtrArray *groups = g_ptr_array_new();
  for (guint i = 0; i < blocks->len; i++)
    group_of(blocks->pdata[i])->is_listed = false;
  for (guint i = 0; i < blocks->len; i++) {
    Group *group = group_of(blocks->pdata[i]);
    if (!group->is_listed) {
      group->is_listed = true;
      group->tally = (Tally){0};
      g_ptr_array_add(groups, group);
    }
    tally_add(&group->tally, &((const Block *)blocks->pdata[i])->tally);
  }
  return groups;
}

static void settle_blame(void *data, void *context) {
  Group *group = data;
  const Model *model = context;
  group->settled = group->blame;
  habits_correct(model->habits, &group->settled);
  kin_correct(model->kin, &group->settled);
  group->key = finding_key(&group->settled, group->stage);
  if (group->loop->loop.role != ROLE_MAIN)
    group->key = hash_text(group->key, ROLE_NAMES[group->loop->loop.role]);
  // Minor callbacks share a key, and their finding names the heaviest of them.
  group->keyed_culprit = group->settled.culprit;
  if (!group->keyed_culprit)
    group->settled = group->blame;
}

static uint32_t run_id_of(const Group *group) {
  return group->loop->loop.process->run->id;
}

static int compare_keys(const void *left, const void *right) {
  return ORDER((*(const Group *const *)left)->key, (*(const Group *const *)right)->key);
}

static int compare_namesakes(const void *left_group, const void *right_group) {
  const Group *left = *(const Group *const *)left_group;
  const Group *right = *(const Group *const *)right_group;
  if (left->key != right->key)
    return ORDER(left->key, right->key);
  if (run_id_of(left) != run_id_of(right))
    return ORDER(run_id_of(left), run_id_of(right));
  return left->keyed_culprit && right->keyed_culprit ? namesake_order(left->keyed_culprit, right->keyed_culprit) : 0;
}

// In two runs, a/index.js and b/index.js may be one file in two checkouts. In one run they are two files.
static void part_namesakes(GPtrArray *groups) {
  g_ptr_array_sort(groups, compare_namesakes);
  const Group *first = NULL;
  for (guint i = 0; i < groups->len; i++) {
    Group *group = groups->pdata[i];
    if (!first || first->key != group->key || run_id_of(first) != run_id_of(group))
      first = group;
    else if (compare_namesakes(&first, &group))
      group->key = namesake_key(group->key, group->keyed_culprit, first->keyed_culprit);
  }
  g_ptr_array_sort(groups, compare_keys);
}

typedef uint64_t (*Trait)(const Attribution *blame);

static uint64_t by_cause(const Attribution *blame) {
  return blame->cause * 2 + blame->throttled;
}

static uint64_t by_function(const Attribution *blame) {
  return blame->culprit ? function_key(blame->culprit) : 0;
}

static uint64_t by_line(const Attribution *blame) {
  return blame->culprit ? blame->culprit->line : 0;
}

static uint64_t by_target(const Attribution *blame) {
  return hash_number((uintptr_t)blame->call, (uintptr_t)blame->target);
}

static uint64_t by_stack(const Attribution *blame) {
  return (uintptr_t)blame->stack;
}

// Narrows the groups down by one trait after another, each time to those that took the most time.
static const Group *choose_typical(Group *const *groups, uint32_t count) {
  static const Trait TRAITS[] = {by_cause, by_function, by_line, by_target, by_stack};
  g_autofree Group **left = g_memdup2(groups, count * sizeof(void *));
  g_autofree Ballot *ballots = g_new(Ballot, count);
  for (size_t trait = 0; trait < G_N_ELEMENTS(TRAITS); trait++) {
    for (uint32_t i = 0; i < count; i++)
      ballots[i] = (Ballot){TRAITS[trait](&left[i]->settled), left[i]->tally.total_ns, i};
    uint64_t winner = ballots_winner(ballots, count).key;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < count; i++)
      if (TRAITS[trait](&left[i]->settled) == winner)
        left[kept++] = left[i];
    count = kept;
  }
  return left[0];
}

static bool has_other_targets(const Attribution *typical, Group *const *groups, uint32_t count) {
  uint64_t target_ns = 0, call_ns = 0;
  for (uint32_t i = 0; i < count; i++) {
    const Attribution *blame = &groups[i]->settled;
    call_ns += blame->target ? groups[i]->tally.total_ns : 0;
    target_ns += blame->target == typical->target && !blame->has_other_targets ? groups[i]->tally.total_ns : 0;
  }
  return !target_stands_alone(target_ns, call_ns);
}

void finding_free(void *finding) {
  g_ptr_array_unref(((Finding *)finding)->contributors);
  g_free(finding);
}

static Finding *finding_new(Group *const *groups, uint32_t count, GHashTable *ids) {
  const Group *typical = choose_typical(groups, count);
  Finding *finding = g_new0(Finding, 1);
  uint32_t id = (uint32_t)typical->key;
  while (!g_hash_table_add(ids, GUINT_TO_POINTER(id)))
    id++;
  g_snprintf(finding->id, sizeof finding->id, "%08x", id);
  finding->stage = typical->stage;
  finding->role = typical->loop->loop.role;
  finding->blame = typical->settled;
  finding->blame.has_other_targets = has_other_targets(&finding->blame, groups, count);
  finding->contributors = g_ptr_array_new_with_free_func(g_free);
  finding->advice = advice_for_block(&finding->blame, typical->loop->loop.process->runtime);
  for (uint32_t i = 0; i < count; i++) {
    groups[i]->finding = finding;
    tally_add(&finding->tally, &groups[i]->tally);
  }
  return finding;
}

static void link_block(void *data, G_GNUC_UNUSED void *unused) {
  Block *block = data;
  Finding *finding = group_of(block)->finding;
  block->finding = finding;
  finding->has_unended |= !block->ended;
  if (!finding->longest || block->tally.max_ns > finding->longest->tally.max_ns)
    finding->longest = block;
}

static int compare_totals(const void *left, const void *right) {
  return ORDER((*(const Finding *const *)right)->tally.total_ns, (*(const Finding *const *)left)->tally.total_ns);
}

static void keep_top(Report *report, uint32_t top) {
  g_autoptr(GPtrArray) ranked = report_ranked_findings(report);
  for (guint i = top; i < ranked->len; i++)
    ((Finding *)ranked->pdata[i])->longest = NULL;
  guint kept = 0;
  for (guint i = 0; i < report->blocks->len; i++)
    if (((const Block *)report->blocks->pdata[i])->finding->longest)
      report->blocks->pdata[kept++] = report->blocks->pdata[i];
  g_ptr_array_set_size(report->blocks, (int)kept);
  for (guint i = report->findings->len; i-- > 0;)
    if (!((const Finding *)report->findings->pdata[i])->longest)
      g_ptr_array_remove_index(report->findings, i);
  report->omitted_findings = ranked->len - report->findings->len;
}

void findings_report(Model *model) {
  Report *report = &model->report;
  g_autoptr(GPtrArray) groups = tally_groups(model);
  g_autoptr(GHashTable) ids = g_hash_table_new(NULL, NULL);
  kin_settle(model->kin);
  g_ptr_array_foreach(groups, settle_blame, model);
  part_namesakes(groups);
  Group *const *sorted = (Group *const *)groups->pdata;
  for (guint first = 0, next = 0; first < groups->len; first = next) {
    while (next < groups->len && sorted[next]->key == sorted[first]->key)
      next++;
    g_ptr_array_add(report->findings, finding_new(sorted + first, next - first, ids));
  }
  g_ptr_array_foreach(report->blocks, link_block, NULL);
  g_ptr_array_sort(report->findings, compare_totals);
  if (model->options.top)
    keep_top(report, model->options.top);
}

static int compare_sections(const void *left_finding, const void *right_finding) {
  const Finding *left = *(const Finding *const *)left_finding;
  const Finding *right = *(const Finding *const *)right_finding;
  if (left->stage != right->stage)
    return ORDER(left->stage, right->stage);
  return left->stage == STAGE_RUNNING ? ORDER(left->role, right->role) : 0;
}

GPtrArray *report_ranked_findings(const Report *report) {
  GPtrArray *ranked = g_ptr_array_new();
  g_ptr_array_extend(ranked, report->findings, NULL, NULL);
  g_ptr_array_sort(ranked, compare_sections);
  return ranked;
}

const Finding *report_find(const Report *report, const char *id_or_number) {
  g_autoptr(GPtrArray) ranked = report_ranked_findings(report);
  for (guint i = 0; i < ranked->len; i++)
    if (!g_ascii_strcasecmp(((const Finding *)ranked->pdata[i])->id, id_or_number))
      return ranked->pdata[i];
  guint64 number;
  bool is_number = ranked->len && g_ascii_string_to_unsigned(id_or_number, 10, 1, ranked->len, &number, NULL);
  return is_number ? ranked->pdata[number - 1] : NULL;
}
