// Every way in which a run could pass without having been measured. Those that concern pools are in gate_pools.c.
#include "common/settings.h"
#include "model/filter.h"
#include "model/gate_steps.h"

void verdict_doubt(Verdict *verdict, unsigned limits, const char *remedy, const char *cause, ...) {
  bool matters = limits == ALL_LIMITS;
  for (LimitId id = 0; id < LIMIT_COUNT; id++)
    matters |= limits & 1U << id && verdict->policy->limits[id].name;
  if (!matters)
    return;
  va_list values;
  va_start(values, cause);
  g_array_append_vals(verdict->doubts, &(Doubt){g_strdup_vprintf(cause, values), g_strdup(remedy), limits}, 1);
  va_end(values);
}

char *gap_sentences(const Gap *gap) {
  return g_strconcat(gap->what, *gap->why ? ": " : "", gap->why, ".", NULL);
}

// A gap knows its process only by name, and --process may have given a pid.
static Omitted scope_of_gap(const Verdict *verdict, const Gap *gap) {
  const Scope *scope = &verdict->policy->scope;
  for (guint i = 0; gap->process && i < verdict->report->processes->len; i++) {
    const Process *process = verdict->report->processes->pdata[i];
    if (!g_strcmp0(process->name, gap->process) && !scope_of_process(scope, process->pid, process->name))
      return OMITTED_NOT;
  }
  return gap->process ? scope_of_process(scope, -1, gap->process) : OMITTED_NOT;
}

static void doubt_gap(Verdict *verdict, const Gap *gap) {
  Omitted why = scope_of_gap(verdict, gap);
  // What a package manager failed to pass the library to may be the very thing to judge.
  if (why == OMITTED_PROCESS || (why && gap->kind == GAP_POOL)) {
    verdict_omit_process(verdict, why, gap->process);
    return;
  }
  g_autofree char *cause = gap_sentences(gap);
  bool can_be_ruled_out =
      gap->kind == GAP_LOOPS && gap->process && !verdict->policy->scope.processes && verdict->loop_count;
  g_autofree char *remedy = g_strconcat(
      gap->remedy, can_be_ruled_out ? " If it need not be judged, name those that do with --process." : "", NULL);
  verdict_doubt(verdict, gap->kind == GAP_POOL ? POOL_LIMITS : ALL_LIMITS, remedy, "%s", cause);
}

// With a run, in that run; with a pattern, in a process that it matches.
static bool has_judged_loop(const Verdict *verdict, const Run *run, const char *pattern) {
  const Scope *scope = &verdict->policy->scope;
  for (guint i = 0; i < verdict->report->loops->len; i++) {
    const Loop *loop = verdict->report->loops->pdata[i];
    const Process *process = loop->process;
    if (scope_has_loop(scope, loop) && (!run || process->run == run) &&
        (!scope->warmup_ns || loop->figures.observed_ns) &&
        (!pattern || process_matches(pattern, process->pid, process->name)))
      return true;
  }
  return false;
}

static void doubt_patterns(Verdict *verdict) {
  for (const char *const *pattern = verdict->policy->scope.processes; *pattern; pattern++)
    if (!has_judged_loop(verdict, NULL, *pattern))
      verdict_doubt(verdict, ALL_LIMITS, "Give a part of one of the names that are left out.",
                    "--process %s matches no process with a loop to judge%s.", *pattern,
                    verdict->policy->scope.warmup_ns ? " after the warm-up" : "");
}

// A run without any loop has a gap that says why.
static void doubt_run(Verdict *verdict, const Run *run) {
  if (has_judged_loop(verdict, run, NULL) || verdict->doubts->len)
    return;
  bool has_warmup = verdict->policy->scope.warmup_ns;
  verdict_doubt(verdict, ALL_LIMITS,
                has_warmup ? "Shorten --warmup, or run for longer."
                           : "Check that the script starts a program with an event loop.",
                has_warmup ? "%s has no loop to judge after the warm-up."
                           : "%s has no event loop but a package manager's or a tool's.",
                run->path);
}

static void doubt_threshold(Verdict *verdict, LimitId id) {
  const Limit *limit = &verdict->policy->limits[id];
  if (!limit->name || limit->amount >= verdict->report->threshold_ns)
    return;
  g_autofree char *remedy =
      g_strdup_printf("Record again with " SETTING_THRESHOLD "=%gms.", (double)limit->amount / NS_PER_MS);
  verdict_doubt(verdict, 1U << id, remedy, "--%s is below the recording's threshold of %g ms.", limit->name,
                (double)verdict->report->threshold_ns / NS_PER_MS);
}

// A slow test may have fallen between two samples of the runner's work.
static void doubt_sampling(Verdict *verdict) {
  const Limit *limit = &verdict->policy->limits[LIMIT_BLOCK];
  uint64_t step_ns = sieve_runner_step_ns(verdict->sieve);
  if (step_ns <= limit->amount)
    return;
  g_autofree char *remedy = g_strdup_printf("Use check -- COMMAND, or record with " SETTING_INTERVAL "=%gms.",
                                            (double)policy_interval_ns(verdict->policy) / NS_PER_MS);
  verdict_doubt(verdict, 1U << LIMIT_BLOCK, remedy,
                "samples were %.0f ms apart, too far to tell a test from its runner's loading.",
                (double)step_ns / NS_PER_MS);
}

// Callbacks can run before the first wait, and only a stack tells them from startup.
static void doubt_startups(Verdict *verdict) {
  const Limit *limit = &verdict->policy->limits[LIMIT_BLOCK];
  const Scope *scope = &verdict->policy->scope;
  for (guint i = 0; !scope->include_startup && i < verdict->report->findings->len; i++) {
    const Finding *finding = verdict->report->findings->pdata[i];
    bool is_explained = finding->blame.stack || finding->blame.cause == CAUSE_GC;
    if (finding->stage == STAGE_STARTUP && !is_explained && finding->tally.max_own_ns > limit->amount &&
        scope_has_loop(scope, finding->longest->loop))
      verdict_doubt(verdict, 1U << LIMIT_BLOCK,
                    "Run `loopspy doctor` to get stacks, or leave the start out with --warmup.",
                    "%.0f ms before a loop's first wait have no stack to tell startup from a callback.",
                    (double)finding->tally.max_own_ns / NS_PER_MS);
  }
}

void gate_list_doubts(Verdict *verdict) {
  const Report *report = verdict->report;
  for (guint i = 0; i < report->gaps->len; i++)
    if (((const Gap *)report->gaps->pdata[i])->kind != GAP_DETAIL)
      doubt_gap(verdict, report->gaps->pdata[i]);
  if (verdict->policy->scope.processes)
    doubt_patterns(verdict);
  else
    for (guint i = 0; i < report->runs->len; i++)
      doubt_run(verdict, report->runs->pdata[i]);
  doubt_sampling(verdict);
  doubt_startups(verdict);
  doubt_threshold(verdict, LIMIT_BLOCK);
  doubt_threshold(verdict, LIMIT_BLOCKED);
}
