// The file is a head, which never changes, and, once that has used up its share of the size limit, a tail. Records are
// appended to the tail in full; whenever it fills up, its digest replaces it.
#include "recording/writer.h"

#include <errno.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/settings.h"
#include "recording/create.h"
#include "recording/digest.h"
#include "recording/encoder.h"
#include "recording/shapes.h"

enum {
  BUFFER_BYTES = 64 << 10,
  MAX_TAIL_BYTES = 16 << 20,
  TAIL_BYTES_PER_DETAIL = 8 << 10,
  MIN_DETAIL = 8,
  MAX_DIGEST_SIZE = 20000, // past this, as when processes come and go for weeks, the digest joins the head
};

struct Writer {
  char *path;
  int fd;
  Encoder *encoder;
  Digest *digest;
  WriterOptions options;
  Record *header;
  GString *buffer;
  uint64_t written_bytes;
  uint64_t head_bytes; // 0 while there is no tail
  uint64_t max_bytes;
  uint64_t max_tail_bytes;
  uint64_t digest_bytes;
  int failure; // an errno
  bool told_failure;
};

static Digest *new_digest(const Writer *writer) {
  return digest_new(&writer->options, (uint32_t)MAX(writer->max_tail_bytes / TAIL_BYTES_PER_DETAIL, MIN_DETAIL));
}

Writer *writer_open(const char *path, const WriterOptions *options, GError **error) {
  int fd = create_anew(path, error);
  if (fd < 0)
    return NULL;
  (void)signal(SIGXFSZ, SIG_IGN);
  Writer *writer = g_new0(Writer, 1);
  writer->path = g_strdup(path);
  writer->fd = fd;
  writer->max_bytes =
      options->max_bytes ? MAX(options->max_bytes, MIN_MAX_RECORDING_BYTES) : DEFAULT_MAX_RECORDING_BYTES;
  writer->max_tail_bytes = MIN(writer->max_bytes / 2, MAX_TAIL_BYTES);
  writer->encoder = encoder_new();
  writer->options = *options;
  writer->digest = new_digest(writer);
  writer->buffer = g_string_new(NULL);
  return writer;
}

static uint64_t size_of(const Writer *writer) {
  return writer->written_bytes + writer->buffer->len;
}

static void write_out(Writer *writer) {
  for (size_t done = 0; done < writer->buffer->len && !writer->failure;) {
    ssize_t wrote =
        pwrite(writer->fd, writer->buffer->str + done, writer->buffer->len - done, (off_t)writer->written_bytes);
    if (wrote > 0) {
      done += (size_t)wrote;
      writer->written_bytes += (uint64_t)wrote;
    } else if (!wrote || errno != EINTR) {
      writer->failure = wrote ? errno : ENOSPC;
    }
  }
  g_string_truncate(writer->buffer, 0);
}

static void append(void *context, const Record *record) {
  Writer *writer = context;
  encoder_append(writer->encoder, record, writer->buffer);
}

static void start_tail(Writer *writer) {
  write_out(writer);
  writer->head_bytes = writer->written_bytes;
  writer->digest_bytes = 0;
  digest_start(writer->digest);
}

static void replace_tail(Writer *writer) {
  static const Record gap = {
      RECORD_GAP, .gap = {GAP_DETAIL, NULL, "some blocks, starvations and calls are summed up, not listed one by one",
                          "the recording reached its size limit; counts, maxima and findings are whole",
                          "Raise " SETTING_MAX_SIZE ", or the threshold."}};
  g_string_truncate(writer->buffer, 0);
  encoder_forget(writer->encoder);
  append(writer, &gap);
  digest_replay(writer->digest, (Sink){append, writer});
  writer->digest_bytes = writer->buffer->len;
  writer->written_bytes = writer->head_bytes;
  if (ftruncate(writer->fd, (off_t)writer->head_bytes))
    writer->failure = errno;
  write_out(writer);
  if (digest_size(writer->digest) > MAX_DIGEST_SIZE)
    start_tail(writer);
}

// A digest is never cut to fit: where it needs more than half the tail, the limit gives way. Readers get the last
// quarter of the tail to finish in.
static void keep_within_limit(Writer *writer) {
  if (!writer->head_bytes) {
    if (size_of(writer) >= writer->max_bytes - writer->max_tail_bytes)
      start_tail(writer);
    return;
  }
  uint64_t room = writer->max_bytes - MIN(writer->max_bytes, writer->head_bytes);
  room = MAX(room, MAX(writer->max_tail_bytes / 2, 2 * writer->digest_bytes));
  uint64_t used = size_of(writer) - writer->head_bytes;
  if (used < room - room / 4)
    return;
  if (!flock(writer->fd, LOCK_EX | LOCK_NB) || used >= room) {
    replace_tail(writer);
    flock(writer->fd, LOCK_UN);
  }
}

static void take(void *context, const Record *record) {
  Writer *writer = context;
  if (writer->failure)
    return;
  if (record->type == RECORD_RUN && !writer->header)
    writer->header = record_copy(record);
  append(writer, record);
  digest_take(writer->digest, record);
  keep_within_limit(writer);
  if (writer->buffer->len >= BUFFER_BYTES)
    write_out(writer);
}

Sink writer_sink(Writer *writer) {
  return (Sink){take, writer};
}

bool writer_follow_truncation(Writer *writer) {
  static const Record gap = {RECORD_GAP, .gap = {GAP_LOOPS, NULL, "the earlier part of the run is not in this file",
                                                 "the file was emptied while it was being written",
                                                 "Leave it alone: " SETTING_MAX_SIZE " bounds it."}};
  struct stat status;
  if (!writer->header || fstat(writer->fd, &status) || (uint64_t)status.st_size >= writer->written_bytes ||
      ftruncate(writer->fd, 0))
    return false;
  // What is in the buffer refers to frames and loops that are gone.
  g_string_truncate(writer->buffer, 0);
  encoder_forget(writer->encoder);
  digest_free(writer->digest);
  writer->digest = new_digest(writer);
  writer->written_bytes = writer->head_bytes = 0;
  writer->failure = 0;
  writer->told_failure = false;
  writer->header->run.part++;
  take(writer, writer->header);
  take(writer, &gap);
  return true;
}

bool writer_flush(Writer *writer, GError **error) {
  write_out(writer);
  if (!writer->failure || writer->told_failure)
    return true;
  writer->told_failure = true;
  g_set_error(error, G_FILE_ERROR, g_file_error_from_errno(writer->failure),
              "cannot write the recording %s: %s; it ends here, and the program runs on", writer->path,
              g_strerror(writer->failure));
  return false;
}

void writer_close(Writer *writer) {
  write_out(writer);
  close(writer->fd);
  encoder_free(writer->encoder);
  digest_free(writer->digest);
  record_free(writer->header);
  g_string_free(writer->buffer, true);
  g_free(writer->path);
  g_free(writer);
}
