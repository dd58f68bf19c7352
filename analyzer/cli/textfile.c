#include "cli/textfile.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "cli/messages.h"
#include "cli/output.h"
#include "model/model.h"
#include "recording/shapes.h"
#include "reports/prometheus.h"

enum { LOOPS_BEFORE_SHEDDING = 2048 };

struct Textfile {
  char *path;
  Model *model;
  PrometheusHistory *history;
  Record *header;
  unsigned loops;      // since the counters were started
  unsigned live_loops; // about: those at the first checkpoint after that
  bool is_written;     // it holds all that has been taken
  bool is_failing;
};

// The collector reads only *.prom, so it never sees the draft. No fsync: the records must not wait for the disk.
static bool replace(const char *path, const Report *report, PrometheusHistory *history, GError **error) {
  g_autofree char *draft = g_strconcat(path, ".XXXXXX", NULL);
  int fd = g_mkstemp_full(draft, O_WRONLY | O_CLOEXEC, 0644);
  FILE *out = fd >= 0 ? fdopen(fd, "w") : NULL;
  if (!out)
    return refuse(error, "cannot write %s: %s", path, g_strerror(errno));
  if (report)
    prometheus_write_next(report, history, out);
  if (output_close(out, path, error) &&
      (rename(draft, path) == 0 || refuse(error, "cannot write %s: %s", path, g_strerror(errno))))
    return true;
  unlink(draft);
  return false;
}

static void start_counters(Textfile *textfile) {
  textfile->model = model_new(&(ModelOptions){.aggregate_only = true});
  textfile->history = prometheus_history_new();
  textfile->loops = textfile->live_loops = 0;
}

static void free_counters(Textfile *textfile) {
  model_free(textfile->model);
  g_hash_table_unref(textfile->history);
}

Textfile *textfile_open(const char *path, const char *recording, GError **error) {
  if (g_file_test(path, G_FILE_TEST_EXISTS) && !g_file_test(path, G_FILE_TEST_IS_REGULAR)) {
    refuse(error, "%s is not a regular file", path);
    return NULL;
  }
  if (!output_may_replace(path, (const char *[]){recording, NULL}, error) || !replace(path, NULL, NULL, error))
    return NULL;
  Textfile *textfile = g_new0(Textfile, 1);
  textfile->path = g_canonicalize_filename(path, NULL);
  start_counters(textfile);
  return textfile;
}

void textfile_close(Textfile *textfile) {
  free_counters(textfile);
  record_free(textfile->header);
  g_free(textfile->path);
  g_free(textfile);
}

bool textfile_take(Textfile *textfile, const Record *record, GError **error) {
  Sink sink = model_sink(textfile->model);
  sink.take(sink.context, record);
  if (record->type == RECORD_RUN && !textfile->header)
    textfile->header = record_copy(record);
  textfile->loops += record->type == RECORD_LOOP;
  textfile->is_written = record->type == RECORD_CHECKPOINT;
  if (!textfile->is_written)
    return true;
  textfile->live_loops = textfile->live_loops ?: textfile->loops;
  bool was_failing = textfile->is_failing;
  textfile->is_failing =
      !replace(textfile->path, model_report(textfile->model), textfile->history, was_failing ? NULL : error);
  return was_failing || !textfile->is_failing;
}

bool textfile_shed(Textfile *textfile) {
  if (!textfile->is_written || textfile->loops < textfile->live_loops + LOOPS_BEFORE_SHEDDING)
    return false;
  free_counters(textfile);
  start_counters(textfile);
  return textfile_take(textfile, textfile->header, NULL);
}
