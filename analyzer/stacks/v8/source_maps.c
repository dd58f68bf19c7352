#include "stacks/v8/source_maps.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "stacks/script_names.h"
#include "stacks/v8/paths.h"
#include "stacks/v8/source_map.h"

enum { MAX_FILE_BYTES = 128 << 20, MAX_NOTED_BYTES = 128 << 20, MAX_LOADED_BYTES = 256 << 20, MAX_SCRIPTS = 1 << 16 };
enum { BUILD_SECONDS = 10 };

typedef struct {
  const char *file;
  char *url;
  // The naming thread's.
  bool tried;
  char *base; // the path that the map's sources are relative to
  SourceMap *map;
} Note;

struct SourceMaps {
  Target *target;
  GMutex lock;        // guards the next two; a note stays once it is added
  GHashTable *notes;  // by key
  size_t noted_bytes; // of their URLs
  size_t loaded_bytes;
};

static void unload(G_GNUC_UNUSED void *key, void *data, G_GNUC_UNUSED void *context) {
  Note *note = data;
  g_clear_pointer(&note->map, source_map_free);
  g_clear_pointer(&note->base, g_free);
  note->tried = false;
}

static void note_free(void *data) {
  Note *note = data;
  unload(NULL, note, NULL);
  g_free(note->url);
  g_free(note);
}

SourceMaps *source_maps_new(Target *target) {
  SourceMaps *maps = g_new0(SourceMaps, 1);
  maps->target = target_ref(target);
  g_mutex_init(&maps->lock);
  maps->notes = g_hash_table_new_full(NULL, NULL, NULL, note_free);
  return maps;
}

void source_maps_free(SourceMaps *maps) {
  g_hash_table_unref(maps->notes);
  g_mutex_clear(&maps->lock);
  target_unref(maps->target);
  g_free(maps);
}

uint64_t source_maps_add(SourceMaps *maps, const char *file, char *url) {
  g_autofree char *owned = url;
  size_t size = url ? strlen(url) : 0;
  // Workers, and a script that is loaded again, share a note.
  uint64_t key = (uint64_t)(url ? g_str_hash(url) : 0) << 32 ^ (uintptr_t)file;
  g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&maps->lock);
  const Note *known = g_hash_table_lookup(maps->notes, (void *)key);
  if (known)
    return known->file == file && g_strcmp0(known->url, url) == 0 ? key : 0;
  if (g_hash_table_size(maps->notes) == MAX_SCRIPTS || maps->noted_bytes + size > MAX_NOTED_BYTES)
    return 0;
  maps->noted_bytes += size;
  Note note = {.file = file, .url = g_steal_pointer(&owned)};
  g_hash_table_insert(maps->notes, (void *)key, g_memdup2(&note, sizeof note));
  return key;
}

static SourceMap *parse_inline(const char *url) {
  const char *comma = strchr(url, ',');
  if (!comma)
    return NULL;
  if (g_strstr_len(url, comma - url, ";base64")) {
    size_t size;
    g_autofree char *text = (char *)g_base64_decode(comma + 1, &size);
    return source_map_parse(text, size);
  }
  g_autofree char *text = g_uri_unescape_string(comma + 1, NULL);
  return text ? source_map_parse(text, strlen(text)) : NULL;
}

// Returns -1 unless the file can be opened and examined.
static int open_file(Target *target, const char *path, struct stat *status) {
  int fd = g_path_is_absolute(path) ? target_open_file(target, path) : -1;
  if (fd >= 0 && fstat(fd, status) != 0) {
    close(fd);
    return -1;
  }
  return fd;
}

static SourceMap *parse_file(Target *target, const char *path, time_t not_before) {
  struct stat status;
  int fd = open_file(target, path, &status);
  if (fd < 0)
    return NULL;
  bool wanted = status.st_size > 0 && status.st_size <= MAX_FILE_BYTES && status.st_mtime >= not_before;
  g_autofree char *text = wanted ? g_malloc(status.st_size) : NULL;
  ssize_t size = text ? read(fd, text, status.st_size) : -1;
  close(fd);
  return size > 0 ? source_map_parse(text, size) : NULL;
}

// Bundlers can write a map and leave the comment out. One that is older than its script is left from an earlier build.
static SourceMap *parse_unannounced(Target *target, const char *file) {
  struct stat status;
  int fd = open_file(target, file, &status);
  if (fd < 0)
    return NULL;
  close(fd);
  g_autofree char *path = g_strconcat(file, ".map", NULL);
  return parse_file(target, path, status.st_mtime - BUILD_SECONDS);
}

static void load(SourceMaps *maps, Note *note) {
  if (maps->loaded_bytes > MAX_LOADED_BYTES) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&maps->lock);
    g_hash_table_foreach(maps->notes, unload, NULL);
    maps->loaded_bytes = 0;
  }
  bool names_file = note->url && !g_str_has_prefix(note->url, "data:");
  note->tried = true;
  note->base = names_file ? v8_path_resolve(note->file, note->url) : g_strdup(note->file);
  if (names_file)
    note->map = parse_file(maps->target, note->base, 0);
  else
    note->map = note->url ? parse_inline(note->url) : parse_unannounced(maps->target, note->file);
  maps->loaded_bytes += note->map ? source_map_size_bytes(note->map) : 0;
}

void source_maps_apply(SourceMaps *maps, RuntimeFrame *frame) {
  if (!frame->source_map || !frame->frame.line)
    return;
  g_mutex_lock(&maps->lock);
  Note *note = g_hash_table_lookup(maps->notes, (void *)frame->source_map);
  g_mutex_unlock(&maps->lock);
  if (!note->tried)
    load(maps, note);
  frame->frame.unmapped = note->url && !note->map;
  Original original;
  if (!note->map || !source_map_find(note->map, frame->frame.line - 1, frame->column - 1, &original))
    return;
  g_autofree char *path = v8_path_resolve(note->base, original.source);
  frame->frame.file = script_name_keep(path);
  frame->frame.line = original.line + 1;
  // A path within a bundle's own project does not say whose the bundle is.
  Origin origin = v8_path_origin(path);
  frame->frame.origin = g_path_is_absolute(path) ? origin : MAX(origin, frame->frame.origin);
  if (frame->name_line && source_map_find(note->map, frame->name_line - 1, frame->name_column - 1, &original) &&
      original.name && *original.name)
    frame->frame.function = script_name_keep(original.name);
}
