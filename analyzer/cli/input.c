#include "cli/input.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/messages.h"
#include "cli/rotated.h"
#include "common/units.h"
#include "record/control.h"
#include "recording/joiner.h"

bool input_is_recording(const char *path) {
  RunRecord run;
  return rotated_peek(path, &run);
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
    if (written_ns >= newest_ns && (g_pattern_match_simple("loopspy-*.jsonl", name) || input_is_recording(name)) &&
        !rotated_is_placeholder(name)) {
      g_free(newest);
      newest = g_strdup(name);
      newest_ns = written_ns;
    }
  }
  if (!newest)
    refuse(error, "there is no recording in this folder, and a program without an event loop leaves none; name one, or "
                  "make one with: loopspy run -- COMMAND");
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

bool input_read_file(const char *path, Sink sink, GError **error) {
  Progress progress = {g_get_monotonic_time() + PROGRESS_INTERVAL_US, false};
  ReadProgress shown = {show_progress, &progress};
  bool is_read =
      recording_read(strcmp(path, "-") ? path : "/dev/stdin", sink, isatty(STDERR_FILENO) ? &shown : NULL, error);
  if (progress.shown)
    fputs("\r\033[K", stderr);
  return is_read;
}

bool input_read_files(GPtrArray *paths, Sink sink, GError **error) {
  rotated_arrange(paths);
  g_auto(Joiner) joiner = {0};
  for (guint i = 0; i < paths->len; i++)
    if (!input_read_file(paths->pdata[i], joiner_sink(&joiner, sink), error))
      return false;
  return true;
}

bool input_read_alone(const char *path, Sink sink, GError **error) {
  g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
  g_ptr_array_add(paths, g_strdup(path));
  return input_read_files(paths, sink, error);
}
