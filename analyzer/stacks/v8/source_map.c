#include "stacks/v8/source_map.h"

#include <cJSON.h>
#include <stdlib.h>
#include <string.h>

#include "recording/order.h"

enum { NONE = -1, MAX_SEGMENTS = 16 << 20, MAX_SOURCE_BYTES = 1024, MAX_NAME_BYTES = 200 };
// The fields of a segment, of which it has one, four or five.
enum { COLUMN, SOURCE, ORIGINAL_LINE, ORIGINAL_COLUMN, NAME, FIELD_COUNT };

typedef struct {
  uint32_t line, column;
  int32_t source, name; // indexes into texts
  uint32_t original_line, original_column;
} Segment;

struct SourceMap {
  GArray *segments;
  GPtrArray *texts;    // the sources and names of every section; NULL where one is no text
  GPtrArray *contents; // of the sources, by the same indexes; NULL where the map has none
  size_t text_bytes;
};

// A plain map, or one of an index map's.
typedef struct {
  int64_t line, column; // where it starts
  int64_t first_source, source_count, first_name, name_count;
} Section;

static const cJSON *member(const cJSON *object, const char *name) {
  return cJSON_GetObjectItemCaseSensitive(object, name);
}

static int64_t add_texts(SourceMap *map, const cJSON *array, const char *root, size_t max_bytes) {
  int64_t count = 0;
  for (const cJSON *item = cJSON_IsArray(array) ? array->child : NULL; item; item = item->next, count++) {
    const char *text = cJSON_GetStringValue(item);
    char *kept = NULL;
    if (text && strlen(text) + strnlen(root, max_bytes) < max_bytes) {
      bool is_rooted = *root && !g_uri_peek_scheme(text);
      kept = g_strconcat(is_rooted ? root : "", is_rooted && !g_str_has_suffix(root, "/") ? "/" : "", text, NULL);
    }
    g_ptr_array_add(map->texts, kept);
    map->text_bytes += sizeof kept + (kept ? strlen(kept) : 0);
  }
  return count;
}

// Takes the texts from the array.
static void add_contents(SourceMap *map, const cJSON *array, const Section *section) {
  g_ptr_array_set_size(map->contents, (gint)section->first_source);
  int64_t count = 0;
  for (cJSON *item = cJSON_IsArray(array) ? array->child : NULL; item && count++ < section->source_count;
       item = item->next)
    g_ptr_array_add(map->contents, g_steal_pointer(&item->valuestring));
}

// Base64 digits of five bits each, least significant first, with the sign in the lowest bit.
static bool read_number(const char **text, int64_t *number) {
  static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  int64_t value = 0;
  for (unsigned shift = 0; shift <= 30; shift += 5) {
    const char *digit = memchr(digits, **text, sizeof digits - 1);
    if (!digit)
      return false;
    ++*text;
    value |= ((digit - digits) & 31) << shift;
    if (digit - digits < 32) {
      *number = value & 1 ? -(value >> 1) : value >> 1;
      return true;
    }
  }
  return false;
}

// Each field is the difference from the last segment's. Returns how many there were, or 0 for a fault.
static int read_fields(const char **text, int64_t fields[FIELD_COUNT]) {
  int count = 0;
  for (int64_t change; **text && **text != ',' && **text != ';'; count++) {
    if (count == FIELD_COUNT || !read_number(text, &change))
      return 0;
    fields[count] += change;
    if (fields[count] < 0 || fields[count] > INT32_MAX)
      return 0;
  }
  return count == 1 || count >= NAME ? count : 0;
}

static bool add_mappings(SourceMap *map, const Section *section, const char *text) {
  int64_t fields[FIELD_COUNT] = {[COLUMN] = section->column};
  for (int64_t line = section->line; *text;) {
    if (*text == ';' || *text == ',') {
      if (*text++ == ';') {
        line++;
        fields[COLUMN] = 0;
      }
      continue;
    }
    int count = read_fields(&text, fields);
    if (count == 0 || map->segments->len == MAX_SEGMENTS)
      return false;
    Segment segment = {line, fields[COLUMN], NONE, NONE, fields[ORIGINAL_LINE], fields[ORIGINAL_COLUMN]};
    if (count > SOURCE && fields[SOURCE] < section->source_count)
      segment.source = (int32_t)(section->first_source + fields[SOURCE]);
    if (count > NAME && fields[NAME] < section->name_count)
      segment.name = (int32_t)(section->first_name + fields[NAME]);
    g_array_append_val(map->segments, segment);
  }
  return true;
}

static bool add_section(SourceMap *map, const cJSON *json, Section section) {
  const char *root = cJSON_GetStringValue(member(json, "sourceRoot"));
  const char *mappings = cJSON_GetStringValue(member(json, "mappings"));
  section.first_source = map->texts->len;
  section.source_count = add_texts(map, member(json, "sources"), root ? root : "", MAX_SOURCE_BYTES);
  add_contents(map, member(json, "sourcesContent"), &section);
  section.first_name = map->texts->len;
  section.name_count = add_texts(map, member(json, "names"), "", MAX_NAME_BYTES);
  // The section before it ends here, even if this one starts with no mapping.
  g_array_append_val(map->segments, ((Segment){section.line, section.column, NONE, NONE, 0, 0}));
  return mappings && add_mappings(map, &section, mappings);
}

static int64_t offset_of(const cJSON *section, const char *name) {
  double value = cJSON_GetNumberValue(member(member(section, "offset"), name));
  return value >= 0 && value <= INT32_MAX ? (int64_t)value : NONE;
}

static bool add_sections(SourceMap *map, const cJSON *sections) {
  const cJSON *json;
  cJSON_ArrayForEach(json, sections) {
    Section section = {.line = offset_of(json, "line"), .column = offset_of(json, "column")};
    if (section.line == NONE || section.column == NONE || map->segments->len >= MAX_SEGMENTS ||
        !add_section(map, member(json, "map"), section))
      return false;
  }
  return true;
}

static int compare_places(const void *left_segment, const void *right_segment) {
  const Segment *left = left_segment;
  const Segment *right = right_segment;
  if (left->line != right->line)
    return left->line < right->line ? -1 : 1;
  return ORDER(left->column, right->column);
}

SourceMap *source_map_parse(const char *text, size_t size) {
  // A map that is served to browsers may start with a line that keeps it from running as a script.
  const char *start = size > 4 && memcmp(text, ")]}'", 4) == 0 ? memchr(text, '\n', size) : text;
  cJSON *json = start ? cJSON_ParseWithLength(start, size - (start - text)) : NULL;
  g_autoptr(SourceMap) map = g_new0(SourceMap, 1);
  map->segments = g_array_new(false, false, sizeof(Segment));
  map->texts = g_ptr_array_new_with_free_func(g_free);
  map->contents = g_ptr_array_new_with_free_func(cJSON_free);
  const cJSON *sections = member(json, "sections");
  bool parsed = cJSON_IsArray(sections) ? add_sections(map, sections) : add_section(map, json, (Section){0});
  cJSON_Delete(json);
  if (!parsed)
    return NULL;
  g_array_sort(map->segments, compare_places); // stable
  return g_steal_pointer(&map);
}

void source_map_free(SourceMap *map) {
  g_array_unref(map->segments);
  g_ptr_array_unref(map->texts);
  g_ptr_array_unref(map->contents);
  g_free(map);
}

void source_map_drop_contents(SourceMap *map) {
  g_ptr_array_set_size(map->contents, 0);
}

size_t source_map_size_bytes(const SourceMap *map) {
  return map->segments->len * sizeof(Segment) + map->text_bytes;
}

static const char *text_at(const SourceMap *map, int32_t index) {
  return index == NONE ? NULL : map->texts->pdata[index];
}

bool source_map_find(const SourceMap *map, uint32_t line, uint32_t column, Original *original) {
  const Segment sought = {.line = line, .column = column};
  const Segment *segments = (const Segment *)map->segments->data;
  uint32_t after = 0;
  for (uint32_t high = map->segments->len; after < high;) {
    uint32_t middle = (after + high) / 2;
    if (compare_places(&segments[middle], &sought) <= 0)
      after = middle + 1;
    else
      high = middle;
  }
  if (after == 0 || segments[after - 1].line != line)
    return false;
  const Segment *found = &segments[after - 1];
  *original = (Original){text_at(map, found->source), found->original_line,
                         found->column == column ? text_at(map, found->name) : NULL};
  return original->source != NULL;
}

bool source_map_at(const SourceMap *map, size_t index, SourceMapping *mapping) {
  if (index >= map->segments->len)
    return false;
  const Segment *segment = &g_array_index(map->segments, Segment, index);
  *mapping = (SourceMapping){
      .line = segment->line,
      .column = segment->column,
      .original = {text_at(map, segment->source), segment->original_line, text_at(map, segment->name)},
      .original_column = segment->original_column,
      .content = (guint)segment->source < map->contents->len ? map->contents->pdata[segment->source] : NULL,
  };
  return true;
}
