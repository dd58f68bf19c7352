#include "stacks/v8/source_maps.h"

#include <string.h>
#include <zlib.h>

#include "stacks/script_names.h"
#include "stacks/v8/map_check.h"
#include "stacks/v8/paths.h"

enum { MAX_INLINE_MAP_BYTES = 48 << 20, MAX_LOADED_BYTES = 256 << 20, MAX_SCRIPTS = 1 << 16 };
enum { BUILD_US = 10 * G_USEC_PER_SEC };

typedef struct {
  char *base; // the path that the map's sources are relative to
  SourceMap *map;
  bool is_lacking; // the script has a map, which cannot be used
} Note;

struct SourceMaps {
  Target *target;
  GHashTable *notes; // by V8Script.map_key
  size_t loaded_bytes;
};

static void note_free(void *data) {
  Note *note = data;
  g_clear_pointer(&note->map, source_map_free);
  g_free(note->base);
  g_free(note);
}

SourceMaps *source_maps_new(Target *target) {
  SourceMaps *maps = g_new0(SourceMaps, 1);
  maps->target = target_ref(target);
  maps->notes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, note_free);
  return maps;
}

void source_maps_free(SourceMaps *maps) {
  g_hash_table_unref(maps->notes);
  target_unref(maps->target);
  g_free(maps);
}

// V8 takes the last comment. The result is a copy, or NULL.
static char *find_whole_url(const V8Script *script, const V8Source *source) {
  if (strlen(script->map_url) >= script->map_url_length)
    return g_strdup(script->map_url);
  g_autofree char *comment = g_strconcat("sourceMappingURL=", script->map_url, NULL);
  const char *end = source->text->str + source->length;
  const char *url = NULL;
  for (const char *at = source->text->str; (at = memmem(at, end - at, comment, strlen(comment)));)
    url = at = strchr(at, '=') + 1;
  bool fits = url && script->map_url_length <= MIN(end - url, MAX_INLINE_MAP_BYTES);
  return fits ? g_strndup(url, script->map_url_length) : NULL;
}

// It is a part of the running code, so it belongs to it.
static SourceMap *load_inline(const V8Script *script, const V8Source *source) {
  g_autofree char *url = find_whole_url(script, source);
  const char *comma = url ? strchr(url, ',') : NULL;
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

static void load_file(Target *target, const V8Script *script, const V8Source *source, Note *note) {
  g_autoptr(DiskFile) map_file = disk_file_read(target, note->base);
  if (!map_file)
    return;
  g_autoptr(DiskFile) script_file = disk_file_read(target, script->file);
  // Bundlers can write a map and leave the comment out. One that is older than its script is left from an earlier
  // build.
  bool is_left_over =
      !script_file || (!script_file->is_new && map_file->modified_us < script_file->modified_us - BUILD_US);
  if (!script->map_url && is_left_over)
    return;
  note->map = source_map_parse(map_file->bytes, map_file->size);
  note->is_lacking |= note->map != NULL;
  if (note->map && !map_belongs(&(MapCheck){target, script, source, script_file, note->map, note->base, map_file}))
    g_clear_pointer(&note->map, source_map_free);
}

static Note *load(Target *target, const V8Script *script, const V8Source *source) {
  Note *note = g_new0(Note, 1);
  const char *url = script->map_url;
  note->is_lacking = url != NULL;
  if (!source->text || source->length < script->length)
    return note;
  if (url && g_str_has_prefix(url, "data:")) {
    note->base = g_strdup(script->file);
    note->map = load_inline(script, source);
  } else {
    note->base = url ? v8_path_resolve(script->file, url) : g_strconcat(script->file, ".map", NULL);
    load_file(target, script, source, note);
  }
  if (note->map) {
    note->is_lacking = false;
    source_map_drop_contents(note->map);
  }
  return note;
}

// Scripts with the same file and text share a note, so a map that was loaded before a deploy serves on after it.
static const Note *note_of(SourceMaps *maps, V8Script *script, V8Source *source) {
  if (!script->map_key)
    script->map_key = g_strdup_printf("%lx %u %s", crc32(0, (const Bytef *)source->text->str, source->length),
                                      source->length, script->file);
  Note *note = g_hash_table_lookup(maps->notes, script->map_key);
  if (!note) {
    if (maps->loaded_bytes > MAX_LOADED_BYTES || g_hash_table_size(maps->notes) == MAX_SCRIPTS) {
      g_hash_table_remove_all(maps->notes);
      maps->loaded_bytes = 0;
    }
    note = load(maps->target, script, source);
    maps->loaded_bytes += note->map ? source_map_size_bytes(note->map) : 0;
    g_hash_table_insert(maps->notes, g_strdup(script->map_key), note);
  }
  if (!note->map)
    v8_source_drop_text(source);
  return note;
}

// As V8 counts lines, from the script's offset.
static bool locate(const V8Script *script, const V8Source *source, int32_t position, uint32_t *line, uint32_t *column) {
  if (!source->length || !v8_source_locate(source, position, line, column) || (int64_t)*line + script->line_offset < 0)
    return false;
  *line += script->line_offset;
  return true;
}

void source_maps_place(SourceMaps *maps, RuntimeFrame *frame) {
  V8Script *script = frame->script;
  V8Source *source = v8_script_read(script);
  uint32_t line;
  uint32_t column;
  bool has_line = locate(script, source, frame->position, &line, &column);
  frame->frame.line = has_line ? line + 1 : 0;
  if (!v8_script_may_have_map(script))
    return;
  const Note *note = note_of(maps, script, source);
  frame->frame.unmapped = note->is_lacking;
  Original original;
  if (!has_line || !note->map || !source_map_find(note->map, line, column, &original))
    return;
  g_autofree char *path = v8_path_resolve(note->base, original.source);
  frame->frame.file = script_name_keep(path);
  frame->frame.line = original.line + 1;
  // A path within a bundle's own project does not say whose the bundle is.
  Origin origin = v8_path_origin(path);
  frame->frame.origin = g_path_is_absolute(path) ? origin : MAX(origin, frame->frame.origin);
  if (locate(script, source, frame->name_position, &line, &column) &&
      source_map_find(note->map, line, column, &original) && original.name && *original.name)
    frame->frame.function = script_name_keep(original.name);
}
