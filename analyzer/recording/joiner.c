#include "recording/joiner.h"

#include <inttypes.h>

#include "recording/loss.h"

char *run_identity(const RunRecord *header) {
  return header->control ? g_strdup_printf("%s %" PRIu64, header->control, header->started_unix_us) : NULL;
}

static void send_gap(const Joiner *joiner, uint64_t start_ns, const char *why) {
  TimeSpan lost = {MIN(start_ns, joiner->part.start_ns), joiner->part.start_ns};
  g_autofree char *when = span_text(lost, &joiner->part);
  g_autofree char *what = g_strconcat("what happened ", when, NULL);
  const char *remedy = "Name all the files of the run, as in run.jsonl*. In one stream, put the oldest first.";
  joiner->next.take(joiner->next.context,
                    &(Record){RECORD_GAP, .gap = {GAP_LOOPS, NULL, what, why, remedy}, .lost = lost});
}

static void take_header(Joiner *joiner, const Record *record) {
  const RunRecord *header = &record->run;
  g_autofree char *earlier_identity = joiner->identity;
  joiner->identity = run_identity(header);
  bool is_same_run = joiner->identity && !g_strcmp0(joiner->identity, earlier_identity);
  bool continues = is_same_run && header->part > joiner->part.part;
  joiner->is_repeat = is_same_run && !continues && header->part >= joiner->first_part && joiner->last_seq;
  if (joiner->is_repeat) {
    joiner->covered_seq = joiner->last_seq;
    return;
  }
  joiner->part = (RunRecord){.started_unix_us = header->started_unix_us,
                             .part = header->part,
                             .earlier_seq = header->earlier_seq,
                             .start_ns = header->start_ns};
  joiner->is_at_start = continues;
  if (!continues) {
    // What it repeats of earlier parts is theirs to report.
    joiner->first_part = header->part;
    joiner->last_seq = header->earlier_seq;
    joiner->checkpoint_ns = header->start_ns;
    joiner->next.take(joiner->next.context, record);
    if (header->earlier_seq)
      send_gap(joiner, 0, "the earlier part of the run is in a file that was rotated away or deleted");
  }
  joiner->covered_seq = joiner->last_seq;
}

// Returns whether the record is news.
static bool take_numbered(Joiner *joiner, const Record *record) {
  if (joiner->is_at_start && joiner->last_seq < MIN(joiner->part.earlier_seq, record->seq - 1))
    send_gap(joiner, joiner->checkpoint_ns, "a file of the run is missing, or was cut short");
  joiner->is_at_start = false;
  if (record->seq <= joiner->covered_seq)
    return false;
  joiner->last_seq = record->seq;
  // A digest starts with a gap. A kill while it is being written leaves some of what it sums up behind it.
  if (record->type == RECORD_GAP)
    joiner->covered_seq = record->seq;
  if (record->type == RECORD_CHECKPOINT)
    joiner->checkpoint_ns = record->checkpoint.time_ns;
  return true;
}

static void take(void *context, const Record *record) {
  Joiner *joiner = context;
  if (record->type == RECORD_RUN)
    take_header(joiner, record);
  else if (record->seq ? take_numbered(joiner, record) : !joiner->is_repeat)
    joiner->next.take(joiner->next.context, record);
}

Sink joiner_sink(Joiner *joiner, Sink next) {
  joiner->next = next;
  return (Sink){take, joiner};
}

void joiner_clear(Joiner *joiner) {
  g_free(joiner->identity);
}
