// One finding in full.
#include "common/units.h"
#include "recording/names.h"
#include "recording/order.h"
#include "reports/page.h"
#include "reports/text.h"
#include "reports/text_contributors.h"
#include "reports/wording.h"

enum { INDENT = 3, LABEL_WIDTH = 12, SHOWN_BLOCKS = 10, UNFOLDED_FRAMES = 3 };

static void write_fact(Page *page, const char *label, const char *fact, const char *more) {
  if (!fact)
    return;
  page->indent = LABEL_WIDTH;
  page_put(page, INK_FAINT, "%-*s", LABEL_WIDTH, label);
  page_put(page, INK_PLAIN, "%s%s%s", fact, more ? " " : "", more ? more : "");
  page_end_line(page);
}

static void write_facts(Page *page, const Finding *finding) {
  const Attribution *blame = &finding->blame;
  g_autofree char *culprit = blame->culprit ? frame_text(blame->culprit, NULL) : NULL;
  g_autofree char *dependency = blame->dependency ? frame_text(blame->dependency, NULL) : NULL;
  g_autofree char *time = time_split_text(&finding->tally.time);
  write_fact(page, "id", finding->id, NULL);
  write_fact(page, "culprit", culprit, NULL);
  write_fact(page, "dependency", dependency, NULL);
  write_fact(page, "operation", blame->operation, NULL);
  write_fact(page, "call", blame->call, blame->target);
  write_fact(page, "cause", CAUSE_NAMES[blame->cause], NULL);
  write_fact(page, "stage", STAGE_NAMES[finding->stage], finding->role == ROLE_WORKER ? "on a worker thread" : NULL);
  write_fact(page, "phase", blame->phase, NULL);
  write_fact(page, "time", time, NULL);
  write_fact(page, "advice", finding->advice, NULL);
}

// Native frames of the runtime that lie between the program's frames. The innermost ones say what was being done.
static uint32_t count_foldable(const Stack *stack, uint32_t first) {
  uint32_t end = first;
  while (first >= UNFOLDED_FRAMES && end < stack->depth && frame_tier(stack->frames[end]) == TIER_COUNT - 1)
    end++;
  return end - first;
}

static void write_stack(Page *page, const Attribution *blame) {
  page_heading(page, "Stack, innermost first");
  bool marked = false;
  for (uint32_t i = 0; i < blame->stack->depth; i++) {
    const Frame *frame = blame->stack->frames[i];
    uint32_t folded = blame->culprit && blame->culprit->origin != ORIGIN_RUNTIME ? count_foldable(blame->stack, i) : 0;
    if (folded > 1) {
      page_line(page, INDENT, INK_FAINT, "(%u frames of the runtime)", folded);
      i += folded - 1;
      continue;
    }
    bool is_culprit = !marked && blame->culprit && frame == blame->culprit;
    marked |= is_culprit;
    g_autofree char *text = frame_text(frame, NULL);
    page->indent = 2 * INDENT;
    page_put(page,
             is_culprit                        ? INK_ALARM
             : frame->origin == ORIGIN_RUNTIME ? INK_FAINT
                                               : INK_PLAIN,
             "%s%s%s", is_culprit ? " > " : "   ", text, frame->inlined ? "  (inlined)" : "");
    page_end_line(page);
  }
}

static int compare_durations(const void *left, const void *right) {
  uint64_t left_ns = (*(const Block *const *)left)->duration_ns;
  uint64_t right_ns = (*(const Block *const *)right)->duration_ns;
  return ORDER(right_ns, left_ns);
}

static void write_block(Page *page, const Report *report, const Block *block) {
  uint64_t unix_us = report->started_unix_us + block->start_ns / NS_PER_US;
  g_autoptr(GDateTime) time = g_date_time_new_from_unix_local((gint64)(unix_us / G_USEC_PER_SEC));
  g_autofree char *clock = time ? g_date_time_format(time, "%F %T") : NULL;
  g_autofree char *split = time_split_text(&block->time);
  page_line(page, INDENT, INK_PLAIN, "%-8s at %s (+%s), pid %d: %s%s", duration_text(block->duration_ns).text,
            clock ? clock : "?", duration_text(block->start_ns).text, block->loop->process->pid, split,
            block->ended ? "" : "; still going at the end");
}

static void write_blocks(Page *page, const Report *report, const Finding *finding) {
  g_autoptr(GPtrArray) blocks = g_ptr_array_new();
  for (guint i = 0; i < report->blocks->len; i++)
    if (((const Block *)report->blocks->pdata[i])->finding == finding)
      g_ptr_array_add(blocks, report->blocks->pdata[i]);
  g_ptr_array_sort(blocks, compare_durations);
  page_heading(page, blocks->len > SHOWN_BLOCKS ? "Longest blocks" : "Blocks");
  for (guint i = 0; i < MIN(blocks->len, SHOWN_BLOCKS); i++)
    write_block(page, report, blocks->pdata[i]);
}

void text_write_finding(const Report *report, const Finding *finding, FILE *out) {
  Page page = page_on(out);
  g_autofree char *tally = tally_text(&finding->tally);
  g_autofree char *headline = finding_headline(finding);
  page_line(&page, 0, INK_STRONG, "%s   %s   %s", duration_text(finding->tally.total_ns).text, tally, headline);
  page_end_line(&page);
  write_facts(&page, finding);
  if (finding_is_composite(finding)) {
    page_heading(&page, "Made of");
    text_write_contributors(&page, finding, INDENT, UINT_MAX);
  }
  if (finding->blame.stack)
    write_stack(&page, &finding->blame);
  write_blocks(&page, report, finding);
}
