#include "cli/input.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/messages.h"
#include "common/units.h"
#include "record/control.h"

// A pipe can be read only once, so it is not looked into.
static bool peek(const char *path, RunRecord *run) {
  return g_file_test(path, G_FILE_TEST_IS_REGULAR) && recording_read_header(path, run, NULL);
}

bool input_is_recording(const char *path) {
  RunRecord run;
  return peek(path, &run);
}

// What two paths to one run's recording share: a recorder's address is its own, so copies have it too.
static char *identity_of(const char *path, const struct stat *status) {
  RunRecord run;
  if (peek(path, &run) && run.control)
    return g_strdup_printf("%s %" PRIu64 " %u", run.control, run.started_unix_us, run.part);
  return g_strdup_printf("%lx %lx", status->st_dev, status->st_ino);
}

void input_drop_repeats(GPtrArray *paths) {
  g_autoptr(GHashTable) firsts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
  for (guint i = 0; paths->len > 1 && i < paths->len; i++) {
    struct stat status, first_status;
    if (stat(paths->pdata[i], &status) != 0)
      continue;
    g_autofree char *identity = identity_of(paths->pdata[i], &status);
    void *index;
    if (!g_hash_table_lookup_extended(firsts, identity, NULL, &index)) {
      g_hash_table_insert(firsts, g_steal_pointer(&identity), GUINT_TO_POINTER(i));
      continue;
    }
    // The smaller may have been copied before the run had ended.
    void **first = &paths->pdata[GPOINTER_TO_UINT(index)];
    if (stat(*first, &first_status) == 0 && first_status.st_size < status.st_size) {
      void *smaller = *first;
      *first = paths->pdata[i];
      paths->pdata[i] = smaller;
    }
    say("%s is the same run as %s, and is counted once", (char *)paths->pdata[i], (char *)*first);
    g_ptr_array_remove_index(paths, i--);
  }
}

char *input_find_newest(GError **error) {
  g_autoptr(GDir) folder = g_dir_open(".", 0, error);
  if (!folder)
    return NULL;
  recorders_await_starting();
  char *newest = NULL;
  uint64_t newest_ns = 0;
  for (const char *name; (name = g_dir_read_name(folder));) {
    struct stat status;
    if (stat(name, &status) != 0)
      continue;
    uint64_t written_ns = (uint64_t)status.st_mtim.tv_sec * NS_PER_S + (uint64_t)status.st_mtim.tv_nsec;
    // One that cannot be read gets its error, rather than being passed over for an older one.
    if (written_ns >= newest_ns && (g_pattern_match_simple("loopspy-*.jsonl", name) || input_is_recording(name))) {
      g_free(newest);
      newest = g_strdup(name);
      newest_ns = written_ns;
    }
  }
  if (!newest)
    refuse(error, "there is no recording in this folder; name one, or make one with: loopspy run -- COMMAND");
  return newest;
}

typedef struct {
  int64_t next_us;
  bool shown;
} Progress;

enum { PROGRESS_INTERVAL_US = 200 * 1000 };

static void show_progress(void *context, uint64_t read_bytes, uint64_t file_bytes) {
  Progress *progress = context;
  if (g_get_monotonic_time() < progress->next_us)
    return;
  *progress = (Progress){g_get_monotonic_time() + PROGRESS_INTERVAL_US, true};
  fputs("\rloopspy: reading", stderr);
  if (file_bytes) // a pipe has no size
    fprintf(stderr, ", %.0f of %.0f MB", (double)read_bytes / 1e6, (double)file_bytes / 1e6);
}

bool input_read(const char *path, Sink sink, GError **error) {
  RunRecord run;
  recorders_await_starting();
  if (!strcmp(path, "-"))
    path = "/dev/stdin";
  else if (peek(path, &run) && run.control)
    recorder_catch_up(run.control);
  Progress progress = {g_get_monotonic_time() + PROGRESS_INTERVAL_US, false};
  ReadProgress shown = {show_progress, &progress};
  bool is_read = recording_read(path, sink, isatty(STDERR_FILENO) ? &shown : NULL, error);
  if (progress.shown)
    fputs("\r\033[K", stderr);
  return is_read;
}
