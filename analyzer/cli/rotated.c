#include "cli/rotated.h"

#include <string.h>
#include <sys/stat.h>

#include "cli/messages.h"
#include "record/control.h"
#include "recording/joiner.h"
#include "recording/order.h"
#include "recording/reader.h"

bool rotated_peek(const char *path, RunRecord *header) {
  return strcmp(path, "-") != 0 && g_file_test(path, G_FILE_TEST_IS_REGULAR) &&
         recording_read_header(path, header, NULL);
}

// The files in the path's folder whose names start as its own does, up to the first dot.
static GPtrArray *namesakes_of(const char *path) {
  GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
  const char *slash = strrchr(path, '/');
  const char *own_name = slash ? slash + 1 : path;
  g_autofree char *folder = g_strndup(path, (gsize)(own_name - path));
  g_autoptr(GDir) files = g_dir_open(slash ? folder : ".", 0, NULL);
  for (const char *name; files && (name = g_dir_read_name(files));)
    if (!strncmp(name, own_name, strcspn(own_name, ".")))
      g_ptr_array_add(paths, g_strconcat(folder, name, NULL));
  return paths;
}

// run.jsonl, for run.jsonl.2.gz and run.jsonl-20270104.
static char *unrotated_path(const char *path) {
  g_autoptr(GRegex) suffix = g_regex_new("([.-][0-9][0-9_-]*)?(\\.gz)?\\z", G_REGEX_RAW, 0, NULL);
  return g_regex_replace_literal(suffix, path, -1, 0, "", 0, NULL);
}

// Any other empty file may be a run that could not be written, which must not go unnoticed.
static bool is_placeholder_among(const char *path, const GPtrArray *others) {
  if (!g_file_test(path, G_FILE_TEST_IS_REGULAR) || !recording_is_empty(path))
    return false;
  g_autofree char *unrotated = unrotated_path(path);
  for (guint i = 0; i < others->len; i++) {
    g_autofree char *other = unrotated_path(others->pdata[i]);
    RunRecord header;
    if (!strcmp(other, unrotated) && rotated_peek(others->pdata[i], &header))
      return true;
  }
  return false;
}

bool rotated_is_placeholder(const char *path) {
  g_autoptr(GPtrArray) namesakes = recording_is_empty(path) ? namesakes_of(path) : NULL;
  return namesakes && is_placeholder_among(path, namesakes);
}

bool rotated_add_run(GPtrArray *paths, const char *path, const char *control) {
  RunRecord header;
  if (!control && rotated_peek(path, &header))
    control = header.control;
  if (!control) {
    g_ptr_array_add(paths, g_strdup(path));
    return true;
  }
  recorder_catch_up(control); // it may have a part to begin
  guint count = paths->len;
  g_autoptr(GPtrArray) namesakes = namesakes_of(path);
  for (guint i = 0; i < namesakes->len; i++)
    if (rotated_peek(namesakes->pdata[i], &header) && !g_strcmp0(header.control, control))
      g_ptr_array_add(paths, g_steal_pointer(&namesakes->pdata[i]));
  return paths->len > count;
}

static void catch_up(const GPtrArray *paths) {
  recorders_await_starting();
  g_autoptr(GHashTable) asked = g_hash_table_new(NULL, NULL);
  for (guint i = 0; i < paths->len; i++) {
    RunRecord header;
    if (rotated_peek(paths->pdata[i], &header) && g_hash_table_add(asked, (void *)header.control))
      recorder_catch_up(header.control);
  }
}

typedef struct {
  char *path;
  guint run; // the place among the paths of the first file of its run
  uint32_t part;
  off_t size;
} File;

// A recorder's address is its own, so copies have it too.
static File describe(char *path, guint place, GHashTable *first_places) {
  struct stat status;
  if (stat(path, &status) != 0)
    return (File){path, place, 0, 0};
  RunRecord header = {0};
  char *identity = rotated_peek(path, &header) ? run_identity(&header) : NULL;
  identity = identity ?: g_strdup_printf("%lx:%lx", status.st_dev, status.st_ino);
  void *first_place = GUINT_TO_POINTER(place);
  void *known;
  if (g_hash_table_lookup_extended(first_places, identity, NULL, &known))
    first_place = known;
  g_hash_table_insert(first_places, identity, first_place);
  return (File){path, GPOINTER_TO_UINT(first_place), header.part, status.st_size};
}

// Of two copies the larger comes first: the smaller may have been copied before the run had ended.
static int compare_files(const void *left, const void *right) {
  const File *one = left, *other = right;
  return ORDER(one->run, other->run) ?: ORDER(one->part, other->part) ?: ORDER(other->size, one->size);
}

void rotated_arrange(GPtrArray *paths) {
  catch_up(paths);
  if (paths->len < 2)
    return;
  g_autoptr(GHashTable) first_places = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
  g_autoptr(GArray) files = g_array_new(false, false, sizeof(File));
  for (guint i = 0; i < paths->len; i++) {
    if (is_placeholder_among(paths->pdata[i], paths))
      continue;
    File file = describe(g_strdup(paths->pdata[i]), i, first_places);
    g_array_append_val(files, file);
  }
  g_array_sort(files, compare_files);
  g_ptr_array_remove_range(paths, 0, paths->len);
  const File *kept = NULL;
  for (guint i = 0; i < files->len; i++) {
    const File *file = &g_array_index(files, File, i);
    if (kept && kept->run == file->run && kept->part == file->part) {
      say("%s is the same run as %s, and is counted once", file->path, kept->path);
      g_free(file->path);
    } else {
      g_ptr_array_add(paths, file->path);
      kept = file;
    }
  }
}
