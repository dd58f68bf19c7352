// A record counts as written once it is in a file that is still at the path after the write. Otherwise it goes into the
// next part too, and the reader drops it by its seq if both have it.
//
// A part is a head, which never changes, and, once that has used up its share of the size limit, a tail. Records are
// appended to the tail in full; whenever it fills up, its digest replaces it.
#include "recording/writer.h"

#include <errno.h>
#include <signal.h>

#include "common/settings.h"
#include "common/units.h"
#include "recording/backlog.h"
#include "recording/digest.h"
#include "recording/encoder.h"
#include "recording/loss.h"
#include "recording/part_file.h"
#include "recording/shapes.h"

enum {
  BATCH_RECORDS = 128,
  MAX_BATCH_BYTES = 64 << 10,
  MAX_REPEATED_BYTES = 1 << 20,
  MAX_SWITCHES = 8, // in one flush
  MAX_TAIL_BYTES = 16 << 20,
  TAIL_BYTES_PER_DETAIL = 8 << 10,
  MIN_DETAIL = 8,
  MAX_DIGEST_SIZE = 20000, // past this, as when processes come and go for weeks, the digest joins the head
};
// A disk that is nearly full fails again and again, and that is one loss to whoever reads stderr.
static const uint64_t QUIET_NS = 600 * NS_PER_S;

// A kind of loss, to be told once.
typedef struct {
  char *text; // until it has been told
  uint64_t quiet_until_ns;
} Notice;

struct Writer {
  char *path;
  PartFile *file;
  Backlog *backlog;
  Encoder *encoder;
  Digest *digest;
  WriterOptions options;
  Record *header;
  int64_t start_us; // of the run, on the monotonic clock
  GString *buffer;
  uint64_t written_ns; // when a record was last written
  bool has_ended;

  // What must come before the next record, all of it or none.
  bool needs_header;
  bool needs_digest;
  bool needs_context;
  bool needs_repeats;

  bool has_used_part;   // some of it may have reached a file
  uint64_t overlap_seq; // the previous part may hold the records up to this one
  uint64_t encoded_seq;
  uint64_t head_bytes; // 0 while there is no tail
  uint64_t max_bytes;
  uint64_t max_tail_bytes;
  uint64_t digest_bytes;

  Loss loss;      // the one under way
  Loss last_loss; // each new part repeats it, as the previous one may have lost its gap
  Notice write_notice;
  Notice deletion_notice;
};

static Digest *new_digest(const Writer *writer) {
  return digest_new(&writer->options, (uint32_t)MAX(writer->max_tail_bytes / TAIL_BYTES_PER_DETAIL, MIN_DETAIL));
}

Writer *writer_open(const char *path, const WriterOptions *options, GError **error) {
  PartFile *file = options->waits ? part_file_new(path) : part_file_open(path, error);
  if (!file)
    return NULL;
  (void)signal(SIGXFSZ, SIG_IGN);
  Writer *writer = g_new0(Writer, 1);
  writer->path = g_strdup(path);
  writer->file = file;
  writer->max_bytes =
      options->max_bytes ? MAX(options->max_bytes, MIN_MAX_RECORDING_BYTES) : DEFAULT_MAX_RECORDING_BYTES;
  writer->max_tail_bytes = MIN(writer->max_bytes / 2, MAX_TAIL_BYTES);
  writer->backlog = backlog_new(MIN(writer->max_bytes / 4, MAX_REPEATED_BYTES));
  writer->encoder = encoder_new();
  writer->options = *options;
  writer->digest = new_digest(writer);
  writer->buffer = g_string_new(NULL);
  return writer;
}

void writer_begin(Writer *writer) {
  writer->options.waits = false;
}

static uint64_t run_time_ns(const Writer *writer) {
  return (uint64_t)(g_get_monotonic_time() - writer->start_us) * NS_PER_US;
}

// Takes the text.
static void notice_raise(Notice *notice, uint64_t now_ns, char *text) {
  if (notice->text || now_ns < notice->quiet_until_ns)
    g_free(text);
  else
    notice->text = text;
  notice->quiet_until_ns = now_ns + QUIET_NS;
}

static void encode(void *context, const Record *record) {
  Writer *writer = context;
  encoder_append(writer->encoder, record, writer->buffer);
}

static void encode_unnumbered(void *context, const Record *record) {
  Record restated = *record;
  restated.seq = 0;
  encode(context, &restated);
}

static void encode_digest(Writer *writer) {
  Record gap = {RECORD_GAP,
                .gap = {GAP_DETAIL, NULL, "some blocks, starvations and calls are summed up, not listed one by one",
                        "the recording reached its size limit; counts, maxima and findings are whole",
                        "Raise " SETTING_MAX_SIZE ", or the threshold."},
                .seq = backlog_written_seq(writer->backlog)};
  encoder_forget(writer->encoder);
  encode(writer, &gap);
  digest_replay(writer->digest, (Sink){encode_unnumbered, writer});
  writer->digest_bytes = writer->buffer->len;
}

static void start_tail(Writer *writer) {
  writer->head_bytes = part_file_size(writer->file);
  writer->digest_bytes = 0;
  digest_start(writer->digest);
}

static void replace_tail(Writer *writer) {
  g_string_truncate(writer->buffer, 0);
  encode_digest(writer);
  bool is_shorter = writer->digest_bytes < part_file_size(writer->file) - writer->head_bytes;
  writer->needs_digest = is_shorter && part_file_replace_end(writer->file, writer->head_bytes, writer->buffer);
  if (!is_shorter)
    encoder_forget(writer->encoder);
  else if (!writer->needs_digest && digest_size(writer->digest) > MAX_DIGEST_SIZE)
    start_tail(writer);
}

// A digest is never cut to fit: where it needs more than half the tail, the limit gives way. Readers get the last
// quarter of the tail to finish in.
static void keep_within_limit(Writer *writer) {
  uint64_t size = part_file_size(writer->file);
  if (!writer->head_bytes) {
    // A reader could not drop a record that it has had, once that is summed up with others.
    if (size >= writer->max_bytes - writer->max_tail_bytes &&
        backlog_written_seq(writer->backlog) >= writer->overlap_seq)
      start_tail(writer);
    return;
  }
  uint64_t room = writer->max_bytes - MIN(writer->max_bytes, writer->head_bytes);
  room = MAX(room, MAX(writer->max_tail_bytes / 2, 2 * writer->digest_bytes));
  uint64_t used = size - writer->head_bytes;
  if (used >= room - room / 4 && (part_file_lock(writer->file) || used >= room)) {
    replace_tail(writer);
    part_file_unlock(writer->file);
  }
}

// Returns true when it has begun a new part.
static bool follow_file(Writer *writer) {
  // Whoever removes a folder as soon as its program has ended does not want it back.
  PartChange change = part_file_follow(writer->file, !writer->has_ended);
  if (change == PART_KEPT)
    return false;
  RunRecord *header = &writer->header->run;
  header->part += writer->has_used_part;
  header->earlier_seq = backlog_written_seq(writer->backlog);
  header->start_ns = header->part ? run_time_ns(writer) : 0;
  if (change == PART_DELETED)
    notice_raise(&writer->deletion_notice, run_time_ns(writer),
                 g_strdup_printf("the recording %s was deleted; the rest of the run goes to a new file", writer->path));
  writer->needs_header = writer->needs_context = true;
  writer->needs_repeats |= change != PART_MOVED;
  writer->needs_digest = writer->has_used_part = false;
  writer->overlap_seq = writer->encoded_seq;
  writer->head_bytes = 0;
  encoder_forget(writer->encoder);
  digest_free(writer->digest);
  writer->digest = new_digest(writer);
  return true;
}

static void send_context(const Writer *writer, Sink sink) {
  if (writer->needs_header) {
    sink.take(sink.context, writer->header);
    loss_send_gap(&writer->last_loss, &writer->header->run, sink);
  }
  if (writer->needs_context) {
    loss_send_gap(&writer->loss, &writer->header->run, sink);
    backlog_send_context(writer->backlog, true, sink);
  }
}

// The lines in the buffer: a preamble, and then the oldest pending records.
typedef struct {
  guint count;
  size_t ends[BATCH_RECORDS + 1]; // of the preamble, and of each record
} Batch;

static void encode_batch(Writer *writer, Batch *batch) {
  g_string_truncate(writer->buffer, 0);
  if (writer->needs_digest)
    encode_digest(writer);
  send_context(writer, (Sink){encode, writer});
  if (writer->needs_repeats)
    backlog_send_written(writer->backlog, (Sink){encode, writer});
  batch->count = 0;
  batch->ends[0] = writer->buffer->len;
  size_t max_length = writer->buffer->len + MIN(writer->max_tail_bytes / 16, MAX_BATCH_BYTES);
  while (batch->count < MIN(backlog_pending_count(writer->backlog), BATCH_RECORDS) &&
         writer->buffer->len < max_length) {
    const Record *record = backlog_pending(writer->backlog, batch->count);
    encode(writer, record);
    writer->encoded_seq = MAX(writer->encoded_seq, record->seq);
    batch->ends[++batch->count] = writer->buffer->len;
  }
}

static void add_to_digest(void *context, const Record *record) {
  digest_take(((Writer *)context)->digest, record);
}

// Of the batch, so many bytes are in the file. Returns how many of those end in a whole record.
static size_t confirm_batch(Writer *writer, const Batch *batch, size_t bytes) {
  if (bytes < batch->ends[0])
    return 0;
  send_context(writer, (Sink){add_to_digest, writer});
  if (writer->loss.has_figures)
    writer->last_loss = writer->loss;
  writer->loss = (Loss){0};
  writer->written_ns = batch->count && bytes >= batch->ends[1] ? run_time_ns(writer) : writer->written_ns;
  writer->needs_header = writer->needs_digest = writer->needs_context = writer->needs_repeats = false;
  guint done = 0;
  for (; done < batch->count && batch->ends[done + 1] <= bytes; done++) {
    add_to_digest(writer, backlog_pending(writer->backlog, 0));
    backlog_mark_written(writer->backlog, batch->ends[done + 1] - batch->ends[done]);
  }
  return batch->ends[done];
}

static void lose_pending(Writer *writer, int failure) {
  uint64_t now_ns = run_time_ns(writer);
  // Figures are sent once a second, so a longer silence was idling.
  if (!writer->loss.failure)
    writer->loss = (Loss){failure, .time.start_ns = MAX(writer->written_ns, now_ns - MIN(now_ns, NS_PER_S))};
  writer->loss.time.end_ns = now_ns;
  notice_raise(&writer->write_notice, now_ns,
               g_strdup_printf("cannot write the recording %s: %s; the program runs on, and the recording will have a "
                               "gap until it can be written again",
                               writer->path, g_strerror(failure)));
  backlog_drop_pending(writer->backlog, loss_sink(&writer->loss));
  encoder_forget(writer->encoder);
  writer->needs_context = true;
}

static bool has_work(const Writer *writer) {
  return backlog_pending_count(writer->backlog) || writer->needs_header || writer->needs_context ||
         writer->needs_digest;
}

static void write_pending(Writer *writer) {
  if (!writer->header || writer->options.waits)
    return;
  follow_file(writer);
  int failure = writer->loss.failure && !writer->has_ended ? part_file_try_room(writer->file) : 0;
  for (int switches = 0; !failure && has_work(writer);) {
    Batch batch;
    encode_batch(writer, &batch);
    uint64_t start = part_file_size(writer->file);
    failure = part_file_append(writer->file, writer->buffer);
    size_t bytes = part_file_size(writer->file) - start;
    writer->has_used_part |= bytes && bytes >= batch.ends[0];
    if (follow_file(writer)) {
      failure = ++switches < MAX_SWITCHES ? 0 : EBUSY;
      continue;
    }
    size_t whole_bytes = confirm_batch(writer, &batch, bytes);
    if (whole_bytes < bytes)
      part_file_cut(writer->file, start + whole_bytes);
    if (!failure)
      keep_within_limit(writer);
  }
  if (failure)
    lose_pending(writer, failure);
}

static void take_header(Writer *writer, const Record *record) {
  int64_t age_us = record->run.started_unix_us ? g_get_real_time() - (int64_t)record->run.started_unix_us : 0;
  writer->start_us = g_get_monotonic_time() - MAX(age_us, 0);
  writer->header = record_copy(record);
  writer->needs_header = true;
}

static void take(void *context, const Record *record) {
  Writer *writer = context;
  if (record->type == RECORD_RUN) {
    if (!writer->header)
      take_header(writer, record);
    return;
  }
  backlog_add(writer->backlog, record);
  writer->has_ended |= record->type == RECORD_CHECKPOINT && record->checkpoint.is_end;
  if (backlog_pending_count(writer->backlog) % BATCH_RECORDS == 0)
    write_pending(writer);
}

Sink writer_sink(Writer *writer) {
  return (Sink){take, writer};
}

void writer_forget(Writer *writer, RecordType type, uint32_t id) {
  backlog_forget(writer->backlog, type, id);
}

void writer_restate(const Writer *writer, Sink sink) {
  backlog_send_context(writer->backlog, false, sink);
}

bool writer_flush(Writer *writer, GError **error) {
  write_pending(writer);
  g_autofree char *text = g_steal_pointer(&writer->write_notice.text) ?: g_steal_pointer(&writer->deletion_notice.text);
  if (text)
    g_set_error_literal(error, G_FILE_ERROR, G_FILE_ERROR_IO, text);
  return !text;
}

void writer_close(Writer *writer) {
  if (has_work(writer))
    write_pending(writer);
  part_file_close(writer->file);
  backlog_free(writer->backlog);
  encoder_free(writer->encoder);
  digest_free(writer->digest);
  record_free(writer->header);
  g_string_free(writer->buffer, true);
  g_free(writer->write_notice.text);
  g_free(writer->deletion_notice.text);
  g_free(writer->path);
  g_free(writer);
}
