#include "reports/verdict_wording.h"

#include <string.h>
#include <sys/wait.h>

#include "common/units.h"

enum { TRAIL_CALLERS = 3, SHOWN_CONTRIBUTORS = 8 };

static const struct {
  const char *of_run;
  const char *of_breach;
} MEASURES[LIMIT_COUNT] = {
    [LIMIT_BLOCK] = {"the longest block is", "a block of"},
    [LIMIT_DELAY_P99] = {"the highest p99 delay is", "a p99 delay of"},
    [LIMIT_BLOCKED] = {"the blocks add up to", "the blocks add up to"},
    [LIMIT_QUEUE_DEPTH] = {"the greatest queue depth is", "a queue depth of"},
    [LIMIT_QUEUE_WAIT] = {"the longest queue wait is", "a queue wait of"},
};

void append_line(GString *text, const char *format, ...) {
  va_list values;
  va_start(values, format);
  g_autofree char *raw = g_strdup_vprintf(format, values);
  va_end(values);
  g_autofree char *safe = terminal_safe(raw);
  // GitHub's runner obeys "::" after any white space at a line's start, and "##[" anywhere, as Azure's does "##vso[".
  static GRegex *command;
  if (!command)
    command = g_regex_new("^[\\s\\p{Z}]*:\\K:|#\\K#(?=(vso)?\\[)", 0, 0, NULL);
  g_autofree char *inert = g_regex_replace(command, safe, -1, 0, "\\\\\\0", 0, NULL);
  g_string_append_printf(text, "%s\n", inert ?: "");
}

void write_indented(FILE *out, const char *first_indent, const char *indent, const char *lines) {
  for (const char *line = lines, *end; (end = strchr(line, '\n')); line = end + 1)
    fprintf(out, "%s%.*s\n", line == lines ? first_indent : indent, (int)(end - line), line);
}

static char *one_line(GString *text) {
  return g_strchomp(g_string_free(text, false));
}

// With as many digits as it takes to tell it from the limit.
static ShortText amount_text(const Verdict *verdict, LimitId id, uint64_t amount) {
  if (id == LIMIT_QUEUE_DEPTH)
    return count_text(amount);
  uint64_t limit = verdict->policy->limits[id].amount;
  ShortText text = duration_text(amount);
  if (amount > limit && !strcmp(text.text, duration_text(limit).text))
    g_snprintf(text.text, sizeof text.text, "%.3f ms", (double)amount / NS_PER_MS);
  return text;
}

char *limit_text(const Verdict *verdict, LimitId id) {
  const Limit *limit = &verdict->policy->limits[id];
  return g_strdup_printf("--%s %s", limit->name, amount_text(verdict, id, limit->amount).text);
}

const char *limit_state(const Verdict *verdict, LimitId id) {
  if (verdict_is_broken(verdict, id))
    return "broken";
  if (verdict_is_in_doubt(verdict, id))
    return "not judged";
  return verdict->measured[id] > verdict->policy->limits[id].amount ? "no worse" : "kept";
}

static bool has_accepted(const Verdict *verdict, LimitId id) {
  for (guint i = 0; i < verdict->policy->rules->len; i++)
    if ((id == LIMIT_QUEUE_WAIT ? verdict->starvations_accepted[i] : sieve_accepted(verdict->sieve, i)).blocks)
      return true;
  return false;
}

char *limit_measure(const Verdict *verdict, LimitId id) {
  if (!verdict->measured[id] && verdict_is_in_doubt(verdict, id))
    return g_strdup("");
  const char *but = id != LIMIT_QUEUE_DEPTH && has_accepted(verdict, id) ? ", but for what allow rules accept" : "";
  if (!verdict->measured[id] && (id == LIMIT_BLOCK || id == LIMIT_BLOCKED))
    return g_strdup_printf("no block of %s or more%s", duration_text(verdict->report->threshold_ns).text, but);
  return g_strdup_printf("%s %s%s", MEASURES[id].of_run, amount_text(verdict, id, verdict->measured[id]).text, but);
}

char *command_failure(const Verdict *verdict) {
  int status = verdict->wait_status;
  if (WIFSIGNALED(status))
    return g_strdup_printf("The command was killed by signal %d (%s).", WTERMSIG(status), strsignal(WTERMSIG(status)));
  return status ? g_strdup_printf("The command exited with status %d.", WEXITSTATUS(status)) : NULL;
}

char *verdict_headline(const Verdict *verdict) {
  static const char *const HEADLINES[OUTCOME_COUNT] = {
      [OUTCOME_PASSED] = "passed",
      [OUTCOME_BROKEN] = "FAILED, a limit is broken",
      [OUTCOME_UNJUDGED] = "CANNOT JUDGE, the run was not fully measured",
      [OUTCOME_COMMAND_FAILED] = "COMMAND FAILED, and no limit was seen to be broken",
  };
  return g_strconcat("loopspy check: ", HEADLINES[verdict->outcome], NULL);
}

char *breach_headline(const Verdict *verdict, const Breach *breach) {
  g_autofree char *limit = limit_text(verdict, breach->limit);
  GString *text = g_string_new(NULL);
  append_line(text, "%s: %s %s, in %s", limit, MEASURES[breach->limit].of_breach,
              amount_text(verdict, breach->limit, breach->measured).text, breach->process->name ?: "?");
  return one_line(text);
}

static void describe_contributor(GString *text, const Contributor *contributor, const char *directory, bool wall) {
  g_autofree char *headline = blame_headline(&contributor->blame, &(TimeSplit){0});
  g_autofree char *trail = blame_trail(&contributor->blame, directory, TRAIL_CALLERS);
  append_line(text, "  %-8s %s", duration_text(wall ? contributor->max_ns : contributor->max_own_ns).text, headline);
  if (*trail)
    append_line(text, "           %s", trail);
}

// One that alone breaks the limit is never left out.
static void describe_contributors(GString *text, const Policy *policy, const GPtrArray *contributors,
                                  const char *directory) {
  const Limit *limit = &policy->limits[LIMIT_BLOCK];
  guint omitted = 0;
  append_line(text, "Made of, each at its longest:");
  for (guint i = 0; i < contributors->len; i++) {
    const Contributor *contributor = contributors->pdata[i];
    if (i < SHOWN_CONTRIBUTORS || (limit->name && contributor->max_own_ns > limit->amount))
      describe_contributor(text, contributor, directory, policy->scope.wall);
    else
      omitted++;
  }
  if (omitted)
    append_line(text, "  and %u smaller", omitted);
}

static void describe_newcomer(GString *text, const Policy *policy, const Contributor *newcomer, const char *directory) {
  append_line(text, "New in a finding that the baseline has:");
  describe_contributor(text, newcomer, directory, policy->scope.wall);
  append_line(text, "%s", newcomer->advice);
}

static void describe_finding(GString *text, const JudgedFinding *finding, const char *directory) {
  g_autofree char *headline = blame_headline(&finding->blame, &finding->time);
  g_autofree char *trail = blame_trail(&finding->blame, directory, TRAIL_CALLERS);
  append_line(text, "%s; %s block%s, %s in all%s", headline, count_text(finding->count).text, plural(finding->count),
              duration_text(finding->total_ns).text, finding->longest->ended ? "" : "; the longest never ended");
  if (*trail)
    append_line(text, "%s", trail);
  if (finding->longest->finding->advice)
    append_line(text, "%s", finding->longest->finding->advice);
}

static void describe_pool(GString *text, const Breach *breach, const char *directory) {
  const Pool *pool = breach->pool;
  append_line(text, "%s pool of %u thread%s", pool->kind, pool->size, plural(pool->size));
  g_autofree char *starvation = breach->starvation ? starvation_text(breach->starvation, directory) : NULL;
  if (starvation)
    append_line(text, "%s", starvation);
  if (pool->advice)
    append_line(text, "%s", pool->advice);
}

char *breach_details(const Verdict *verdict, const Breach *breach) {
  GString *text = g_string_new(NULL);
  const char *directory = breach->process->run->header.directory;
  if (breach->newcomer) {
    describe_newcomer(text, verdict->policy, breach->newcomer, directory);
    return g_string_free(text, false);
  }
  if (breach->finding)
    describe_finding(text, breach->finding, directory);
  else if (breach->pool)
    describe_pool(text, breach, directory);
  else
    append_line(text, "Iterations under the threshold cause it: lower the threshold to see their stacks.");
  if (breach->finding && finding_is_composite(breach->finding->longest->finding))
    describe_contributors(text, verdict->policy, breach->finding->contributors, directory);
  const JudgedFinding *before = breach->before;
  if (before)
    append_line(text, "Worse than in the baseline, which has %s block%s, %s in all, the longest %s.",
                count_text(before->count).text, plural(before->count), duration_text(before->total_ns).text,
                duration_text(before->max_ns).text);
  else if (breach->peak_before)
    append_line(text, "Worse than in the baseline, which has %s.",
                amount_text(verdict, breach->limit, breach->peak_before).text);
  else if (breach->finding && verdict->policy->baseline)
    append_line(text, "New: the baseline does not have it.");
  return g_string_free(text, false);
}

const Frame *breach_frame(const Breach *breach) {
  if (breach->newcomer)
    return breach->newcomer->blame.culprit;
  if (breach->finding)
    return breach->finding->blame.culprit;
  const Starvation *starvation = breach->starvation;
  return starvation && starvation->holder_count ? stack_culprit(starvation->holders[0].submitter) : NULL;
}
