#include "reports/text.h"

#include "model/identity.h"
#include "recording/order.h"
#include "reports/page.h"
#include "reports/text_contributors.h"
#include "reports/wording.h"

// How much of each list a glance takes in. --top sets the number of findings.
enum { SHOWN_FINDINGS = 10, SHOWN_FINDINGS_APART = 3, SHOWN_LOOPS = 8, SHOWN_CALLS = 5, SHOWN_POOLS = 8 };
enum { INDENT = 3, SHOWN_CALLERS = 2, SHOWN_CONTRIBUTORS = 8 };
// A sampled time is good to about one part in so many.
enum { SAMPLING_ERROR_PARTS = 10 };

static const char *directory_of(const Process *process) {
  return process->run->header.directory ? process->run->header.directory : "";
}

static const char *name_of(const Process *process) {
  return process->name ? process->name : "process";
}

static void write_header(Page *page, const Report *report) {
  const LoopFigures *summary = &report->summary;
  g_autofree char *title = report_title(report);
  page_put(page, INK_STRONG, "%s", title);
  page_put(page, INK_PLAIN, "   %s", duration_text(report->duration_ns).text);
  if (!report->complete)
    page_put(page, INK_WARNING, " (incomplete)");
  if (report->main_loop_count)
    page_put(page, INK_PLAIN, "   %s loop%s, %.0f%% busy   delay p99 %s, longest %s %s",
             count_text(report->main_loop_count).text, plural(report->main_loop_count), summary->utilization * 100,
             duration_text(summary->delay_ns.p99).text, summary->block_count ? "block" : "iteration",
             duration_text(summary->block_count ? summary->max_block_ns : summary->iteration_ns.max).text);
  page_end_line(page);
  if (summary->block_count)
    return;
  g_autofree char *verdict = report_verdict(report);
  page_end_line(page);
  page_line(page, 0, report->main_loop_count ? INK_GOOD : INK_WARNING, "%s", verdict);
}

static void put_loop(Page *page, Ink ink, const Report *report, const Loop *loop) {
  const char *host = loop->process->run->header.host;
  page_put(page, ink, " %s, pid %d", name_of(loop->process), loop->process->pid);
  if (loop->tid != loop->process->pid)
    page_put(page, ink, ", thread %d%s%s", loop->tid, loop->thread ? " " : "", loop->thread ? loop->thread : "");
  if (report->runs->len > 1 && host)
    page_put(page, ink, " on %s", host);
}

static void write_finding(Page *page, const Report *report, const Finding *finding, unsigned number) {
  const Loop *loop = finding->longest->loop;
  bool is_counted = finding_is_counted(finding);
  g_autofree char *tally = tally_text(&finding->tally);
  g_autofree char *headline = finding_headline(finding);
  g_autofree char *trail = blame_trail(&finding->blame, directory_of(loop->process), SHOWN_CALLERS);
  page_put(page, INK_PLAIN, "%u.", number);
  unsigned indent = page->indent = page->column + 1;
  page_put(page, is_counted ? INK_ALARM : INK_STRONG, " %s", duration_text(finding->tally.total_ns).text);
  page_put(page, INK_PLAIN, "   %s%s", tally, finding->has_unended ? ", still going at the end" : "");
  page_put(page, INK_STRONG, "   %s", headline);
  page_end_line(page);
  if (*trail)
    page_line(page, indent, INK_PLACE, "%s", trail);
  if (report->main_loop_count > 1 || finding->role != ROLE_MAIN) {
    page->indent = indent;
    page_put(page, INK_FAINT, "%*s%s", (int)indent, "", finding->tally.count > 1 ? "longest in" : "in");
    put_loop(page, INK_FAINT, report, loop);
    page_end_line(page);
  }
  if (!is_counted)
    return;
  page_line(page, indent, INK_PLAIN, "%s", finding->advice);
  if (finding_is_composite(finding)) {
    page_line(page, indent, INK_FAINT, "Made of:");
    text_write_contributors(page, finding, indent + 2, SHOWN_CONTRIBUTORS);
  }
}

static const char *section_of(const Finding *finding) {
  static const char *const SECTIONS[STAGE_COUNT] = {"Worker threads (not counted above)", "Startup (not counted above)",
                                                    "Shutdown (not counted above)"};
  return finding_is_counted(finding) ? NULL : SECTIONS[finding->stage];
}

// Every run of Node or Python starts and ends with blocks that its user can do nothing about. They get one line.
static bool write_if_runtimes_own(Page *page, const GPtrArray *ranked, guint first, guint end) {
  uint64_t total_ns = 0;
  for (guint i = first; i < end; i++) {
    const Finding *finding = ranked->pdata[i];
    const Frame *culprit = finding->blame.culprit;
    if (finding->stage == STAGE_RUNNING ||
        (culprit ? culprit->origin != ORIGIN_RUNTIME : finding->blame.cause == CAUSE_UNKNOWN || finding->blame.call))
      return false;
    total_ns += finding->tally.total_ns;
  }
  page_end_line(page);
  page_line(page, 0, INK_FAINT, "%s: %s, with no code of the program's to blame", section_of(ranked->pdata[first]),
            duration_text(total_ns).text);
  return true;
}

static void write_section(Page *page, const Report *report, const GPtrArray *ranked, guint first, guint end) {
  const char *heading = section_of(ranked->pdata[first]);
  guint shown = report->top ? report->top : heading ? SHOWN_FINDINGS_APART : SHOWN_FINDINGS;
  if (heading)
    page_heading(page, heading);
  uint64_t hidden_ns = 0;
  for (guint i = first; i < end; i++) {
    const Finding *finding = ranked->pdata[i];
    hidden_ns += i - first < shown ? 0 : finding->tally.total_ns;
    if (!heading && i - first <= shown)
      page_end_line(page);
    if (i - first < shown)
      write_finding(page, report, finding, i + 1);
  }
  if (end - first > shown)
    page_line(page, 0, INK_FAINT, "%u more took %s; --top %u shows them.", end - first - shown,
              duration_text(hidden_ns).text, end);
}

// Debug files are matched by build id, so they cannot help a binary without one.
static void suggest_debug_files(Page *page, const GPtrArray *ranked) {
  for (guint i = 0; i < ranked->len; i++) {
    const Frame *culprit = ((const Finding *)ranked->pdata[i])->blame.culprit;
    if (culprit && frame_is_stripped(culprit) && culprit->origin != ORIGIN_RUNTIME && culprit->module &&
        culprit->build_id) {
      page_end_line(page);
      page_line(
          page, 0, INK_FAINT,
          "%s is stripped. To name its functions, give the folder of its debug file to loopspy report --debug-dir.",
          culprit->module);
      return;
    }
  }
}

static void write_findings(Page *page, const Report *report) {
  g_autoptr(GPtrArray) ranked = report_ranked_findings(report);
  for (guint first = 0, end = 0; first < ranked->len; first = end) {
    while (end < ranked->len && section_of(ranked->pdata[end]) == section_of(ranked->pdata[first]))
      end++;
    if (!write_if_runtimes_own(page, ranked, first, end))
      write_section(page, report, ranked, first, end);
  }
  if (report->omitted_findings) {
    page_end_line(page);
    page_line(page, 0, INK_FAINT, "--top leaves out %u more finding%s.", report->omitted_findings,
              plural(report->omitted_findings));
  }
  suggest_debug_files(page, ranked);
}

static void write_pool(Page *page, const Report *report, const Pool *pool) {
  page_end_line(page);
  page->indent = INDENT;
  page_put(page, INK_STRONG, "Thread pool");
  if (report->pools->len > 1)
    page_put(page, INK_PLAIN, " of %s, pid %d", name_of(pool->process), pool->process->pid);
  page_put(page, INK_PLAIN, ", %u thread%s%s:", pool->size, plural(pool->size), pool->sampled ? " (sampled)" : "");
  if (pool->all.jobs)
    page_put(page, INK_PLAIN, " %s job%s,", count_text(pool->all.jobs).text, plural(pool->all.jobs));
  page_put(page, INK_PLAIN, " queue depth max %s", count_text(pool->depth.max).text);
  if (pool->max_wait_ns)
    page_put(page, INK_PLAIN, ", longest wait %s", duration_text(pool->max_wait_ns).text);
  if (pool->unfinished)
    page_put(page, INK_PLAIN, ", %s unfinished", count_text(pool->unfinished).text);
  if (pool->starvations->len > 1)
    page_put(page, INK_PLAIN, ", starved %s times", count_text(pool->starvations->len).text);
  page_end_line(page);
  if (!pool->worst)
    return;
  g_autofree char *worst = starvation_text(pool->worst, directory_of(pool->process));
  page_line(page, INDENT, INK_WARNING, "%s", worst);
  page_line(page, INDENT, INK_PLAIN, "%s", pool->advice);
}

static void write_pools(Page *page, const Report *report) {
  g_autoptr(GPtrArray) pools = report_ranked_pools(report);
  for (guint i = 0; i < MIN(pools->len, SHOWN_POOLS); i++)
    write_pool(page, report, pools->pdata[i]);
  if (pools->len > SHOWN_POOLS)
    page_line(page, 0, INK_FAINT, "%u more pools had shorter waits.", pools->len - SHOWN_POOLS);
}

static uint64_t time_in_findings(const Report *report, const Call *call) {
  uint64_t total_ns = 0;
  for (guint i = 0; i < report->findings->len; i++) {
    const GPtrArray *contributors = ((const Finding *)report->findings->pdata[i])->contributors;
    for (guint j = 0; j < contributors->len; j++) {
      const Contributor *one = contributors->pdata[j];
      if (one->blame.call == call->name && (!call->target || one->blame.target == call->target))
        total_ns += one->total_ns;
    }
  }
  return total_ns;
}

// The time of the calls that no finding tells of, if that is worth a line; or else 0.
static uint64_t notable_time(const Report *report, const Call *call) {
  // Under JavaScript, a call without a target is the engine's own, as when it waits for its collector's threads.
  if (!call->target && call->caller && call->caller->language == LANGUAGE_JAVASCRIPT)
    return 0;
  uint64_t threshold_ns = report->threshold_ns;
  if (call->total_ns < threshold_ns || call->total_ns / MAX(call->count, 1) >= threshold_ns ||
      call->total_ns - MIN(call->total_ns, call->max_ns) < threshold_ns / 2)
    return 0;
  if (call->max_ns < threshold_ns)
    return call->total_ns;
  uint64_t told_ns = MAX(time_in_findings(report, call), call->max_ns);
  uint64_t rest_ns = call->total_ns - MIN(call->total_ns, told_ns);
  return rest_ns >= threshold_ns + told_ns / SAMPLING_ERROR_PARTS ? rest_ns : 0;
}

// Where some calls were long, the count, the longest and the sampled caller may all be theirs.
static void write_call(Page *page, const Report *report, const Call *call, uint64_t total_ns) {
  bool is_whole = total_ns == call->total_ns;
  page->indent = 2 * INDENT;
  page_put(page, INK_PLAIN, "%*s%s   ", INDENT, "", duration_text(total_ns).text);
  if (is_whole)
    page_put(page, INK_PLAIN, "%s calls, max %s", count_text(call->count).text, duration_text(call->max_ns).text);
  else
    page_put(page, INK_PLAIN, "besides the calls in findings");
  page_put(page, INK_PLAIN, "   %s%s%s", call->name, call->target ? " " : "", call->target ? call->target : "");
  g_autofree char *caller = call->caller ? frame_text(call->caller, directory_of(report->processes->pdata[0])) : NULL;
  if (caller && is_whole)
    page_put(page, INK_PLACE, "   one of them from %s", caller);
  page_end_line(page);
}

static void write_calls(Page *page, const Report *report) {
  for (guint i = 0, shown = 0; i < report->calls->len && shown < SHOWN_CALLS; i++) {
    uint64_t total_ns = notable_time(report, report->calls->pdata[i]);
    if (total_ns && !shown++)
      page_heading(page, "Short blocking calls that add up");
    if (total_ns)
      write_call(page, report, report->calls->pdata[i], total_ns);
  }
}

static int compare_busy(const void *left, const void *right) {
  uint64_t left_ns = (*(const Loop *const *)left)->figures.busy_ns;
  uint64_t right_ns = (*(const Loop *const *)right)->figures.busy_ns;
  return ORDER(right_ns, left_ns);
}

static void write_loops(Page *page, const Report *report) {
  g_autoptr(GPtrArray) loops = g_ptr_array_new();
  for (guint i = 0; i < report->loops->len; i++)
    if (((const Loop *)report->loops->pdata[i])->role != ROLE_HELPER)
      g_ptr_array_add(loops, report->loops->pdata[i]);
  if (loops->len < 2)
    return;
  g_ptr_array_sort(loops, compare_busy);
  page_heading(page, "Loops");
  for (guint i = 0; i < MIN(loops->len, SHOWN_LOOPS); i++) {
    const Loop *loop = loops->pdata[i];
    page->indent = 2 * INDENT;
    page_put(page, INK_PLAIN, "%*.0f%% busy   delay p99 %-8s %5s block%-1s  ", INDENT + 3,
             loop->figures.utilization * 100, duration_text(loop->figures.delay_ns.p99).text,
             count_text(loop->figures.block_count).text, plural(loop->figures.block_count));
    put_loop(page, INK_PLAIN, report, loop);
    page_put(page, INK_FAINT, "%s", loop->role == ROLE_WORKER ? " (worker)" : "");
    page_end_line(page);
  }
  if (loops->len > SHOWN_LOOPS)
    page_line(page, INDENT, INK_FAINT, "%u more were less busy.", loops->len - SHOWN_LOOPS);
}

static void write_gaps(Page *page, const Report *report) {
  for (guint i = 0; i < report->gaps->len; i++) {
    const Gap *gap = report->gaps->pdata[i];
    if (!i)
      page_heading(page, "Gaps: what could not be measured");
    page_line(page, INDENT, INK_WARNING, "%s%s%s: %s", gap->process ? gap->process : "", gap->process ? ": " : "",
              gap->what, gap->why);
    if (*gap->remedy)
      page_line(page, 2 * INDENT, INK_PLAIN, "%s", gap->remedy);
  }
}

void text_write(const Report *report, FILE *out) {
  Page page = page_on(out);
  write_header(&page, report);
  write_findings(&page, report);
  write_pools(&page, report);
  write_calls(&page, report);
  write_loops(&page, report);
  write_gaps(&page, report);
}
