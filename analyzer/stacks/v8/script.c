#include "stacks/v8/script.h"

#include "stacks/script_names.h"
#include "stacks/v8/paths.h"
#include "stacks/v8/text.h"

enum { SOURCE = 8, NAME = 16, LINE_OFFSET = 24, ID = 64, DEBUG_INFO_SCRIPT = 24 };
enum { MAX_NAME_UNITS = 1024, MAX_SOURCE_UNITS = 128 << 20, CHUNK_UNITS = 1 << 15 };
enum { MAX_SCRIPTS = 8192, MAX_KEPT_LINES = 8 << 20 };

struct V8Scripts {
  SourceMaps *maps;
  GHashTable *by_identity;
  size_t kept_lines;
};

static void script_free(void *data) {
  V8Script *script = data;
  g_array_unref(script->line_starts);
  g_free(script);
}

V8Scripts *v8_scripts_new(SourceMaps *maps) {
  V8Scripts *scripts = g_new0(V8Scripts, 1);
  scripts->maps = maps;
  scripts->by_identity = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, script_free);
  return scripts;
}

void v8_scripts_free(V8Scripts *scripts) {
  g_hash_table_unref(scripts->by_identity);
  g_free(scripts);
}

V8Value v8_script_of(const V8Heap *heap, V8Value shared) {
  V8Value script = v8_field(heap, shared, heap->layout->version->shared.script);
  // Up to Node 20, a debugger or code coverage puts its own object in between.
  if (v8_type(heap, &script) == heap->layout->type.debug_info)
    script = v8_field(heap, script, DEBUG_INFO_SCRIPT);
  return v8_as(heap, script, heap->layout->type.script);
}

V8Value v8_script_source(const V8Heap *heap, V8Value script) {
  return v8_field(heap, script, SOURCE);
}

// JavaScript ends a line with LF, CR, CR LF, U+2028 or U+2029.
static void add_line_starts(GArray *starts, const gunichar2 *units, uint32_t from, uint32_t count, gunichar2 before) {
  for (uint32_t i = 0; i < count; i++) {
    if (G_LIKELY((gunichar2)(units[i] - '\r' - 1) < 0x2028 - '\r' - 1))
      continue;
    uint32_t start = from + i + 1;
    if (units[i] == '\n' && (i ? units[i - 1] : before) == '\r')
      g_array_index(starts, uint32_t, starts->len - 1) = start;
    else if (units[i] == '\n' || units[i] == '\r' || units[i] == 0x2028 || units[i] == 0x2029)
      g_array_append_val(starts, start);
  }
}

static bool find_line_starts(const V8Heap *heap, V8Value source, uint32_t length, GArray *starts) {
  g_autofree gunichar2 *units = g_new(gunichar2, CHUNK_UNITS);
  gunichar2 before = 0;
  g_array_set_size(starts, 1);
  for (uint32_t from = 0; from < length; from += CHUNK_UNITS) {
    uint32_t count = MIN(length - from, CHUNK_UNITS);
    if (starts->len > MAX_KEPT_LINES || !v8_text_read(heap, source, from, count, units))
      return false;
    add_line_starts(starts, units, from, count, before);
    before = units[count - 1];
  }
  return true;
}

static V8Script *script_new(V8Scripts *scripts, const V8Heap *heap, V8Value object, const char *name, uint32_t length) {
  g_autofree char *path = name ? v8_path_of_url(name) : NULL;
  V8Script *script = g_new0(V8Script, 1);
  script->file = script_name_keep(path);
  // Code without a file is no place to send the user to; its caller is.
  script->origin = path ? v8_path_origin(path) : ORIGIN_DEPENDENCY;
  script->length = length;
  script->line_offset = v8_smi(v8_field(heap, object, LINE_OFFSET));
  script->line_starts = g_array_new(false, true, sizeof(uint32_t));
  if (!path || length == 0 || length > MAX_SOURCE_UNITS ||
      !find_line_starts(heap, v8_script_source(heap, object), length, script->line_starts)) {
    g_array_set_size(script->line_starts, 0);
  } else if (script->origin != ORIGIN_RUNTIME) {
    V8Value url = v8_field(heap, object, heap->layout->version->script_source_url + V8_WORD);
    script->source_map = source_maps_add(scripts->maps, script->file, v8_text_dup(heap, url, MAX_INLINE_MAP_BYTES));
  }
  return script;
}

const V8Script *v8_scripts_get(V8Scripts *scripts, const V8Heap *heap, V8Value script) {
  g_autofree char *name = v8_text_dup(heap, v8_field(heap, script, NAME), MAX_NAME_UNITS);
  if (!name)
    name = v8_text_dup(heap, v8_field(heap, script, heap->layout->version->script_source_url), MAX_NAME_UNITS);
  uint32_t length = v8_text_length(heap, v8_script_source(heap, script));
  // Objects move, and each isolate counts its own ids.
  g_autofree char *identity = g_strdup_printf("%d %u %s", v8_smi(v8_field(heap, script, ID)), length, name ? name : "");
  V8Script *known = g_hash_table_lookup(scripts->by_identity, identity);
  if (known)
    return known;
  if (g_hash_table_size(scripts->by_identity) == MAX_SCRIPTS || scripts->kept_lines > MAX_KEPT_LINES) {
    g_hash_table_remove_all(scripts->by_identity);
    scripts->kept_lines = 0;
  }
  known = script_new(scripts, heap, script, name, length);
  scripts->kept_lines += known->line_starts->len;
  g_hash_table_insert(scripts->by_identity, g_steal_pointer(&identity), known);
  return known;
}

void v8_script_locate(const V8Script *script, int32_t position, uint32_t *line, uint32_t *column) {
  *line = *column = 0;
  if (script->line_starts->len == 0 || position < 0 || (uint32_t)position > script->length)
    return;
  const uint32_t *starts = (const uint32_t *)script->line_starts->data;
  uint32_t low = 0;
  for (uint32_t high = script->line_starts->len; high - low > 1;) {
    uint32_t middle = (low + high) / 2;
    *(starts[middle] <= (uint32_t)position ? &low : &high) = middle;
  }
  *line = MAX((int64_t)low + 1 + script->line_offset, 0);
  *column = position - starts[low] + 1;
}
