#include "recording/loss.h"

#include <errno.h>
#include <inttypes.h>

#include "common/units.h"

static bool is_final(BlockState state) {
  return state == BLOCK_ENDED || state == BLOCK_CUT_OFF;
}

static void take(void *context, const Record *record) {
  Loss *loss = context;
  if (record->type == RECORD_BLOCK && is_final(record->block.state)) {
    loss->blocks++;
    loss->longest_block_ns = MAX(loss->longest_block_ns, record->block.duration_ns);
  } else if (record->type == RECORD_STARVATION && is_final(record->starvation.state)) {
    loss->starvations++;
  } else if (record->type == RECORD_ITERATIONS) {
    loss->blocks += record->iterations.dropped_blocks;
    loss->longest_block_ns = MAX(loss->longest_block_ns, record->iterations.dropped_max_ns);
  } else if (record->type != RECORD_CALLS && record->type != RECORD_JOBS) {
    return;
  }
  loss->has_figures = true;
}

Sink loss_sink(Loss *loss) {
  return (Sink){take, loss};
}

static char *clock_text(uint64_t time_ns, const RunRecord *run, const char *format) {
  g_autoptr(GDateTime) time =
      g_date_time_new_from_unix_utc((int64_t)((run->started_unix_us + time_ns / NS_PER_US) / G_USEC_PER_SEC));
  return time ? g_date_time_format(time, format) : g_strdup("?");
}

char *span_text(TimeSpan span, const RunRecord *run) {
  g_autofree char *from = clock_text(span.start_ns, run, "%F %T");
  g_autofree char *to = clock_text(span.end_ns, run, span.end_ns - span.start_ns < 3600 * NS_PER_S ? "%T" : "%F %T");
  return g_strdup_printf("from %.1f s to %.1f s of the run (%s to %s UTC)", (double)span.start_ns / NS_PER_S,
                         (double)span.end_ns / NS_PER_S, from, to);
}

static const char *remedy_for(int failure) {
  if (failure == ENOSPC || failure == EDQUOT)
    return "Make room on its disk, or record to another.";
  return failure == EFBIG ? "Raise the limit on file size (ulimit -f)." : "Record to a place that stays writable.";
}

void loss_send_gap(const Loss *loss, const RunRecord *run, Sink sink) {
  if (!loss->has_figures)
    return;
  g_autofree char *when = span_text(loss->time, run);
  g_autoptr(GString) what = g_string_new(NULL);
  g_string_printf(what, "what happened %s: %" PRIu64 " block%s", when, loss->blocks, loss->blocks == 1 ? "" : "s");
  if (loss->blocks)
    g_string_append_printf(what, " of up to %.0f ms", (double)loss->longest_block_ns / NS_PER_MS);
  if (loss->starvations)
    g_string_append_printf(what, ", %" PRIu64 " starvation%s", loss->starvations, loss->starvations == 1 ? "" : "s");
  g_string_append(what, ", and the figures of that time");
  g_autofree char *why = g_strdup_printf("the recording could not be written (%s)", g_strerror(loss->failure));
  sink.take(sink.context, &(Record){RECORD_GAP, .gap = {GAP_LOOPS, NULL, what->str, why, remedy_for(loss->failure)},
                                    .lost = loss->time});
}
