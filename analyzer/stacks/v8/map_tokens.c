#include "stacks/v8/map_tokens.h"

#include <string.h>

#include "stacks/answer.h"
#include "stacks/v8/disk_file.h"
#include "stacks/v8/paths.h"

enum { MAX_PREFIX_SIGNS = 80, MAX_STRING_SIGNS = 200, MAX_ORIGINAL_UNITS = 128 << 20 };

// Compilers drop or replace these.
static const char REWRITTEN_WORDS[] =
    " abstract as async await break case catch class const constructor continue declare default do else enum export "
    "exports extends false finally for from function get if implements import in Infinity interface let module "
    "namespace new of override private protected public readonly require return set static super switch this throw "
    "true try type typeof undefined var void while yield ";

typedef struct {
  Target *target;
  const char *map_path;
  GHashTable *by_url; // V8Source, which is empty when it cannot be read
  size_t units;
} Originals;

static void count(MapFit *fit, Answer agrees) {
  if (agrees == ANSWER_UNKNOWN)
    return;
  fit->compared++;
  fit->wrong += agrees == ANSWER_NO;
  fit->recent = fit->recent << 1 | (agrees == ANSWER_NO);
  fit->worst_stretch = MAX(fit->worst_stretch, __builtin_popcount(fit->recent));
}

static Answer answer(bool is_yes) {
  return is_yes ? ANSWER_YES : ANSWER_NO;
}

MapFit map_compare_places(const SourceMap *map, const V8Source *generated) {
  MapFit fit = {0};
  SourceMapping mapping;
  for (size_t i = 0; source_map_at(map, i, &mapping); i++)
    if (mapping.original.source)
      count(&fit, answer(v8_source_position(generated, mapping.line, mapping.column, &(uint32_t){0})));
  return fit;
}

static V8Source *read_original(const Originals *originals, const SourceMapping *mapping) {
  if (originals->units > MAX_ORIGINAL_UNITS)
    return v8_source_new();
  if (mapping->content)
    return v8_source_of_utf8(mapping->content, strlen(mapping->content));
  g_autofree char *path = v8_path_resolve(originals->map_path, mapping->original.source);
  g_autoptr(DiskFile) file = disk_file_read(originals->target, path);
  return file ? disk_file_source(file, false) : v8_source_new();
}

static const V8Source *original_of(Originals *originals, const SourceMapping *mapping) {
  V8Source *source = g_hash_table_lookup(originals->by_url, mapping->original.source);
  if (!source) {
    source = read_original(originals, mapping);
    originals->units += source->length;
    g_hash_table_insert(originals->by_url, (void *)mapping->original.source, source);
  }
  return source;
}

static bool is_word_sign(char sign) {
  return g_ascii_isalnum(sign) || sign == '_' || sign == '$';
}

static size_t word_length(const char *text) {
  size_t length = 0;
  while (is_word_sign(text[length]))
    length++;
  return length;
}

static bool splits_word(const V8Source *source, uint32_t position) {
  return position > 0 && is_word_sign(source->text->str[position - 1]) && is_word_sign(source->text->str[position]);
}

// An imported name gains a prefix, as in `(0, prices_1.total)`.
static Answer compare_words(const char *original, const char *generated) {
  size_t length = word_length(original);
  for (const char *at = generated; at < generated + MAX_PREFIX_SIGNS;) {
    size_t found = word_length(at);
    if (found == length && memcmp(at, original, length) == 0)
      return ANSWER_YES;
    at += found;
    if (!*at || !strchr("(, .", *at++))
      break;
  }
  g_autofree char *spaced = g_strdup_printf(" %.*s ", (int)length, original);
  return strstr(REWRITTEN_WORDS, spaced) ? ANSWER_UNKNOWN : ANSWER_NO;
}

static bool is_quote(char sign) {
  return sign == '"' || sign == '\'' || sign == '`';
}

// Up to the first sign that can be written in more than one way.
static Answer compare_strings(const char *original, const char *generated) {
  for (int i = 1; i < MAX_STRING_SIGNS && g_ascii_isprint(original[i]) && !strchr("\"'`\\$", original[i]); i++)
    if (original[i] != generated[i])
      return generated[i] == '\\' ? ANSWER_UNKNOWN : ANSWER_NO;
  return ANSWER_YES;
}

static Answer compare_numbers(const char *original, const char *generated) {
  char *end;
  double value = g_ascii_strtod(original, &end);
  return is_word_sign(*end) ? ANSWER_UNKNOWN : answer(value == g_ascii_strtod(generated, NULL));
}

static Answer compare_mapping(Originals *originals, const SourceMapping *mapping, const V8Source *code) {
  uint32_t position;
  if (!v8_source_position(code, mapping->line, mapping->column, &position))
    return ANSWER_NO;
  const V8Source *source = original_of(originals, mapping);
  uint32_t original_position;
  if (!source->length ||
      !v8_source_position(source, mapping->original.line, mapping->original_column, &original_position) ||
      splits_word(source, original_position))
    return ANSWER_UNKNOWN;
  const char *original = source->text->str + original_position;
  const char *generated = code->text->str + position;
  if (splits_word(code, position))
    return ANSWER_NO;
  if (is_quote(*original) && is_quote(*generated))
    return compare_strings(original, generated);
  if (g_ascii_isdigit(*original))
    return g_ascii_isdigit(*generated) ? compare_numbers(original, generated) : ANSWER_UNKNOWN;
  // A constant, such as a member of an enum, is replaced by its value.
  if (!is_word_sign(*original) || is_quote(*generated) || g_ascii_isdigit(*generated))
    return ANSWER_UNKNOWN;
  // A minifier has renamed it.
  if (mapping->original.name)
    return is_word_sign(*generated) ? ANSWER_YES : compare_words(original, generated);
  return compare_words(original, generated);
}

MapFit map_compare_tokens(const SourceMap *map, const V8Source *generated, Target *target, const char *map_path) {
  g_autoptr(GHashTable) by_url = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)v8_source_free);
  Originals originals = {target, map_path, by_url, 0};
  MapFit fit = {0};
  SourceMapping mapping;
  for (size_t i = 0; source_map_at(map, i, &mapping); i++)
    if (mapping.original.source)
      count(&fit, compare_mapping(&originals, &mapping, generated));
  return fit;
}
