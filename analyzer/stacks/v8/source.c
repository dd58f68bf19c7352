#include "stacks/v8/source.h"

enum { MAX_LINES = 8 << 20, CHUNK_UNITS = 4096, REPLACEMENT = 0xFFFD };

V8Source *v8_source_new(void) {
  V8Source *source = g_new0(V8Source, 1);
  source->text = g_string_new(NULL);
  source->line_starts = g_array_set_size(g_array_new(false, true, sizeof(uint32_t)), 1);
  return source;
}

void v8_source_drop_text(V8Source *source) {
  if (source->text)
    g_string_free(g_steal_pointer(&source->text), true);
}

void v8_source_free(V8Source *source) {
  v8_source_drop_text(source);
  g_array_unref(source->line_starts);
  g_free(source);
}

bool v8_source_append(V8Source *source, const gunichar2 *units, uint32_t count) {
  GArray *starts = source->line_starts;
  if (starts->len > MAX_LINES)
    return false;
  uint32_t at = source->length;
  source->length += count;
  char *text = g_string_set_size(source->text, source->length)->str;
  for (const gunichar2 *unit = units; unit < units + count; unit++) {
    text[at++] = (char)(*unit < 0x80 ? *unit : *unit | 0x80);
    if (G_LIKELY(!v8_ends_line(*unit)))
      continue;
    if (*unit == '\n' && at > 1 && text[at - 2] == '\r')
      g_array_index(starts, uint32_t, starts->len - 1) = at;
    else
      g_array_append_vals(starts, &(uint32_t){at}, 1);
  }
  return true;
}

// Returns how many units the character at *bytes takes, and moves past it.
static unsigned next_character(const char **bytes, const char *end, gunichar2 *units) {
  gunichar character = (uint8_t)(*bytes)[0];
  if (character >= 0x80)
    character = g_utf8_get_char_validated(*bytes, end - *bytes);
  bool is_valid = g_unichar_validate(character);
  *bytes = is_valid ? g_utf8_next_char(*bytes) : *bytes + 1;
  if (!is_valid || character <= UINT16_MAX) {
    units[0] = is_valid ? character : REPLACEMENT;
    return 1;
  }
  units[0] = 0xD800 + ((character - 0x10000) >> 10);
  units[1] = 0xDC00 + (character & 0x3FF);
  return 2;
}

V8Source *v8_source_of_utf8(const char *bytes, size_t size) {
  V8Source *source = v8_source_new();
  gunichar2 units[CHUNK_UNITS + 1];
  for (const char *end = bytes + size; bytes < end;) {
    uint32_t count = 0;
    while (bytes < end && count < CHUNK_UNITS)
      count += next_character(&bytes, end, units + count);
    v8_source_append(source, units, count);
  }
  return source;
}

bool v8_source_locate(const V8Source *source, int32_t position, uint32_t *line, uint32_t *column) {
  if (position < 0 || (uint32_t)position > source->length)
    return false;
  const uint32_t *starts = (const uint32_t *)source->line_starts->data;
  uint32_t low = 0;
  for (uint32_t high = source->line_starts->len; high - low > 1;) {
    uint32_t middle = (low + high) / 2;
    *(starts[middle] <= (uint32_t)position ? &low : &high) = middle;
  }
  *line = low;
  *column = position - starts[low];
  return true;
}

bool v8_source_position(const V8Source *source, uint32_t line, uint32_t column, uint32_t *position) {
  const GArray *starts = source->line_starts;
  if (line >= starts->len)
    return false;
  uint32_t start = g_array_index(starts, uint32_t, line);
  uint32_t end = line + 1 < starts->len ? g_array_index(starts, uint32_t, line + 1) : source->length;
  *position = start + column;
  return column <= end - start;
}
