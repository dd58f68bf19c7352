// Says what the gate judged and what it left out, so that a pass can be trusted.
#include "common/units.h"
#include "reports/verdict_wording.h"

enum { NAMES_SHOWN = 4 };

static const struct {
  const char *what;
  const char *flag; // that has it judged
  bool is_part;     // of blocks that are judged otherwise
} OMISSIONS[OMITTED_COUNT] = {
    [OMITTED_TOOL] = {"package managers' and tools' own loops", "--process", false},
    [OMITTED_PROCESS] = {"processes that --process does not name", NULL, false},
    [OMITTED_WORKER] = {"worker threads", "--include-workers", false},
    [OMITTED_STARTUP] = {"startup", "--include-startup", false},
    [OMITTED_SHUTDOWN] = {"shutdown", "--include-startup", false},
    [OMITTED_TEST_RUNNER] = {"the test runner's loading, compiling and reporting", "--include-startup", true},
    [OMITTED_DIVIDED] = {"the whole of what seemed to be several tests", "--include-startup", false},
    [OMITTED_NO_CORE] = {"time without a core, or throttled", "--wall", true},
    [OMITTED_STOPPED] = {"time stopped", "--wall", true},
    [OMITTED_UNKNOWN_POOLS] = {"pools of a kind that cannot be observed, if there are any", NULL, false},
    [OMITTED_BASELINE] = {"findings that are no worse than in the baseline", NULL, false},
};

static void append_names(GString *line, const GPtrArray *names) {
  for (guint i = 0; i < MIN(names->len, NAMES_SHOWN); i++)
    g_string_append_printf(line, "%s%s", i ? ", " : " (", (const char *)names->pdata[i]);
  if (names->len > NAMES_SHOWN)
    g_string_append_printf(line, " and %u more", names->len - NAMES_SHOWN);
  if (names->len)
    g_string_append_c(line, ')');
}

static char *removal_text(Removal removal, bool is_part) {
  if (removal.blocks == 1)
    return g_strdup_printf(is_part ? "%s of 1 block" : "1 block of %s", duration_text(removal.total_ns).text);
  if (is_part)
    return g_strdup_printf("%s of %s blocks", duration_text(removal.total_ns).text, count_text(removal.blocks).text);
  return g_strdup_printf("%s blocks, the longest %s", count_text(removal.blocks).text,
                         duration_text(removal.max_ns).text);
}

static void append_omission(GString *text, Omitted why, const Omission *omission) {
  if (omission->removal.total_ns < NS_PER_MS && !omission->processes->len)
    return;
  g_autoptr(GString) line = g_string_new(OMISSIONS[why].what);
  append_names(line, omission->processes);
  g_autofree char *removal = removal_text(omission->removal, OMISSIONS[why].is_part);
  if (omission->removal.blocks)
    g_string_append_printf(line, ": %s", removal);
  if (why == OMITTED_NO_CORE || why == OMITTED_STOPPED)
    g_string_append_printf(line, "; with it, the longest is %s", duration_text(omission->removal.max_ns).text);
  if (OMISSIONS[why].flag)
    g_string_append_printf(line, "  [%s]", OMISSIONS[why].flag);
  append_line(text, "  %s", line->str);
}

static void append_section(GString *text, const char *heading, GString *lines) {
  if (lines->len)
    g_string_append_printf(text, "%s\n%s", heading, lines->str);
  g_string_free(lines, true);
}

static GString *omission_lines(const Verdict *verdict) {
  GString *text = g_string_new(NULL);
  if (verdict->policy->scope.warmup_ns)
    append_line(text, "  the warm-up: the first %s", duration_text(verdict->policy->scope.warmup_ns).text);
  for (Omitted why = OMITTED_NOT + 1; why < OMITTED_COUNT; why++)
    append_omission(text, why, &verdict->omissions[why]);
  return text;
}

static GString *rule_lines(const Verdict *verdict) {
  GString *text = g_string_new(NULL);
  for (guint i = 0; i < verdict->policy->rules->len; i++) {
    const AllowRule *rule = &g_array_index(verdict->policy->rules, AllowRule, i);
    g_autofree char *name = rule_text(rule, NULL);
    Removal accepted = sieve_accepted(verdict->sieve, i);
    g_autofree char *removal = removal_text(accepted, false);
    Removal starvations = verdict->starvations_accepted[i];
    if (starvations.blocks)
      append_line(text, "  %s accepted %s starvation%s, with waits of up to %s: %s", name,
                  count_text(starvations.blocks).text, plural(starvations.blocks),
                  duration_text(starvations.max_ns).text, rule->reason);
    else if (rule->pool)
      append_line(text, "  %s accepted no starvation", name);
    else if (accepted.blocks)
      append_line(text, "  %s accepted %s: %s", name, removal, rule->reason);
    else if (sieve_rule_matched(verdict->sieve, i))
      append_line(text, "  %s matched, but accepted no block", name);
    else
      append_line(text, "  %s matched nothing; remove it if that block is gone", name);
  }
  return text;
}

static GString *gap_lines(const Verdict *verdict) {
  GString *text = g_string_new(NULL);
  for (guint i = 0; i < verdict->report->gaps->len; i++) {
    const Gap *gap = verdict->report->gaps->pdata[i];
    g_autofree char *sentences = gap_sentences(gap);
    if (gap->kind == GAP_DETAIL)
      append_line(text, "  %s %s", sentences, gap->remedy ?: "");
  }
  return text;
}

char *verdict_account(const Verdict *verdict) {
  GString *text = g_string_new(NULL);
  append_line(text, "Judged the %s of %s iteration%s of %s loop%s, over %s.",
              verdict->policy->scope.wall ? "whole duration" : "own time", count_text(verdict->iterations).text,
              plural(verdict->iterations), count_text(verdict->loop_count).text, plural(verdict->loop_count),
              duration_text(verdict->report->duration_ns).text);
  g_autofree char *cut_off = removal_text(verdict->cut_off, false);
  if (verdict->cut_off.blocks)
    append_line(text, "Cut off before its end, and judged as far as it went: %s.", cut_off);
  append_section(text, "Left out:", omission_lines(verdict));
  append_section(text, "Allow rules:", rule_lines(verdict));
  append_section(text, "Also not measured, with no sign that it hides a block:", gap_lines(verdict));
  return g_string_free(text, false);
}
