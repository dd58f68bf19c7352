#include "reports/markdown.h"

#include <string.h>

#include "reports/profile.h"
#include "reports/wording.h"

// A comment on GitHub holds 65,536 characters.
enum { MAX_FINDINGS = 20, MAX_STACKS = 5, MAX_FRAMES = 40, MAX_ROWS = 10, CALLERS = 2 };

static void write_backticks(size_t count, FILE *out) {
  while (count--)
    fputc('`', out);
}

static size_t longest_backtick_run(const char *text) {
  size_t longest = 0;
  for (; (text = strchr(text, '`')); text += strspn(text, "`"))
    longest = MAX(longest, strspn(text, "`"));
  return longest;
}

static void write_code(const char *text, bool in_table, FILE *out) {
  g_autofree char *safe = terminal_safe(text);
  g_autoptr(GString) code = g_string_new(safe);
  if (in_table)
    g_string_replace(code, "|", "\\|", 0);
  size_t backticks = longest_backtick_run(safe);
  if (code->len == 0)
    return;
  write_backticks(backticks + 1, out);
  fprintf(out, backticks ? " %s " : "%s", code->str);
  write_backticks(backticks + 1, out);
}

// Sentences hold the program's text. Backslashes would not stop @mentions, #references and links, so every word that
// is more than letters or a number is set as code.
static void write_words(const char *text, FILE *out) {
  g_autofree char *safe = terminal_safe(text);
  g_auto(GStrv) words = g_strsplit(safe, " ", -1);
  for (char **word = words; *word; word++) {
    size_t length = strlen(*word);
    while (length && strchr(".,;:", (*word)[length - 1]))
      length--;
    g_autofree char *core = g_strndup(*word, length);
    bool is_plain = g_regex_match_simple("^\\(?(\\p{L}[\\p{L}\\d'/-]*|\\d[\\d.,]*%?)\\)?$", core, 0, 0);
    if (is_plain || length == 0) {
      fputs(*word, out);
    } else {
      write_code(core, false, out);
      fputs(*word + length, out);
    }
    fputs(word[1] ? " " : "", out);
  }
}

// Takes the text.
static void write_sentence(const char *before, char *text, const char *after, FILE *out) {
  fputs(before, out);
  write_words(text, out);
  fputs(after, out);
  g_free(text);
}

static void write_omitted(guint count, guint shown, const char *noun, FILE *out) {
  if (count > shown)
    fprintf(out, "\nAnd %s more %s%s.\n", count_text(count - shown).text, noun, plural(count - shown));
}

static void write_summary(const Report *report, FILE *out) {
  write_sentence("## loopspy: ", report_title(report), "\n\n", out);
  write_sentence("**", report_verdict(report), "**\n", out);
  if (report->main_loop_count == 0)
    return;
  fputs("\n| Duration | Loops | Busy | Delay p99 | Longest block |\n|--:|--:|--:|--:|--:|\n", out);
  const LoopFigures *summary = &report->summary;
  fprintf(out, "| %s | %u | %.0f%% | %s | %s |\n", duration_text(report->duration_ns).text, report->main_loop_count,
          100 * summary->utilization, duration_text(summary->delay_ns.p99).text,
          summary->block_count ? duration_text(summary->max_block_ns).text : "none");
}

static void write_stack(const Stack *stack, const char *directory, FILE *out) {
  // An indented block, as no text can end one. The empty lines let Markdown into the HTML.
  fputs("\n<details><summary>Stack</summary>\n\n", out);
  for (uint32_t i = 0; i < MIN(stack->depth, MAX_FRAMES); i++) {
    g_autofree char *line = frame_text(stack->frames[i], directory);
    g_autofree char *safe = terminal_safe(line);
    fprintf(out, "    %s\n", safe);
  }
  write_omitted(stack->depth, MAX_FRAMES, "frame", out);
  fputs("\n</details>\n", out);
}

static void write_contributors(const GPtrArray *contributors, const char *directory, FILE *out) {
  fputs("- Made of:\n", out);
  for (guint i = 0; i < MIN(contributors->len, MAX_ROWS); i++) {
    const Contributor *contributor = contributors->pdata[i];
    g_autofree char *trail = blame_trail(&contributor->blame, directory, CALLERS);
    fprintf(out, "  - %s", duration_text(contributor->total_ns).text);
    write_sentence(": ", contributor_headline(contributor), *trail ? ", at " : "", out);
    write_code(trail, false, out);
    fputc('\n', out);
  }
  if (contributors->len > MAX_ROWS)
    fprintf(out, "  - and %u smaller ones\n", contributors->len - MAX_ROWS);
}

static void write_finding(const Finding *finding, guint index, FILE *out) {
  const char *directory = finding->longest->loop->process->run->header.directory;
  fprintf(out, "\n### %u. %s: ", index + 1, duration_text(finding->tally.total_ns).text);
  write_sentence("", finding_headline(finding), "\n\n", out);
  g_autofree char *trail = blame_trail(&finding->blame, directory, CALLERS);
  if (*trail) {
    fputs("At ", out);
    write_code(trail, false, out);
    fputs("\n\n", out);
  }
  if (finding_apart(finding))
    fprintf(out, "- Not counted: %s\n", finding_apart(finding));
  fprintf(out, "- Finding `%s`", finding->id);
  write_sentence(": ", tally_text(&finding->tally), finding->has_unended ? "; one never ended\n" : "\n", out);
  write_sentence("- Time: ", time_split_text(&finding->tally.time), "\n", out);
  if (finding->advice)
    write_sentence("- Advice: ", g_strdup(finding->advice), "\n", out);
  if (finding_is_composite(finding))
    write_contributors(finding->contributors, directory, out);
  if (finding->blame.stack && index < MAX_STACKS)
    write_stack(finding->blame.stack, directory, out);
}

static void write_pool(const Pool *pool, FILE *out) {
  fputs("- In ", out);
  write_code(pool->process->name, false, out);
  fprintf(out, ", %u thread%s, %s job%s%s: queue depth max %s.", pool->size, plural(pool->size),
          count_text(pool->all.jobs).text, plural(pool->all.jobs), pool->sampled ? " (sampled)" : "",
          count_text(pool->depth.max).text);
  if (pool->worst)
    write_sentence(" ", starvation_text(pool->worst, pool->process->run->header.directory), ".", out);
  write_sentence(pool->advice ? " " : "", g_strdup(pool->advice), "\n", out);
}

static void write_pools(const Report *report, FILE *out) {
  g_autoptr(GPtrArray) pools = report_ranked_pools(report);
  fputs(pools->len ? "\n### Thread pools\n\n" : "", out);
  for (guint i = 0; i < MIN(pools->len, MAX_ROWS); i++)
    write_pool(pools->pdata[i], out);
  write_omitted(pools->len, MAX_ROWS, "pool", out);
}

static void write_calls(const Report *report, FILE *out) {
  if (report->calls->len == 0)
    return;
  const char *directory = ((const Run *)report->runs->pdata[0])->header.directory;
  fputs("\n### Blocking calls\n\n| Call | Target | Sampled caller | Count | Total | Longest "
        "|\n|---|---|---|--:|--:|--:|\n",
        out);
  for (guint i = 0; i < MIN(report->calls->len, MAX_ROWS); i++) {
    const Call *call = report->calls->pdata[i];
    g_autofree char *caller = call->caller ? frame_text(call->caller, directory) : NULL;
    const char *cells[] = {call->name, call->target, caller};
    for (size_t cell = 0; cell < G_N_ELEMENTS(cells); cell++) {
      fputs("| ", out);
      write_code(cells[cell], true, out);
      fputc(' ', out);
    }
    fprintf(out, "| %s | %s | %s |\n", count_text(call->count).text, duration_text(call->total_ns).text,
            duration_text(call->max_ns).text);
  }
  write_omitted(report->calls->len, MAX_ROWS, "call", out);
}

static void write_gaps(const Report *report, FILE *out) {
  fputs(report->gaps->len ? "\n### Not measured\n\n" : "", out);
  for (guint i = 0; i < MIN(report->gaps->len, MAX_ROWS); i++) {
    const Gap *gap = report->gaps->pdata[i];
    write_sentence("- What: ", g_strdup(gap->what), "", out);
    if (gap->process)
      write_sentence("\n  - In: ", g_strdup(gap->process), "", out);
    if (*gap->why)
      write_sentence("\n  - Why: ", g_strdup(gap->why), "", out);
    if (*gap->remedy)
      write_sentence("\n  - Remedy: ", g_strdup(gap->remedy), "", out);
    fputc('\n', out);
  }
  write_omitted(report->gaps->len, MAX_ROWS, "gap", out);
}

void markdown_write(const Report *report, FILE *out) {
  write_summary(report, out);
  g_autoptr(GPtrArray) findings = report_ranked_findings(report);
  guint shown = MIN(findings->len, MAX_FINDINGS);
  for (guint i = 0; i < shown; i++)
    write_finding(findings->pdata[i], i, out);
  write_omitted(findings->len + report->omitted_findings, shown, "finding", out);
  write_pools(report, out);
  write_calls(report, out);
  write_gaps(report, out);
}
