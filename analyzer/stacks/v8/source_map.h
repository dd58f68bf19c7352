// One source map (ECMA-426), plain or an index of sections. Lines and columns count from 0, as in the format.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct SourceMap SourceMap;

// Returns NULL for text that is no source map, and for one with a fault in its mappings.
SourceMap *source_map_parse(const char *text, size_t size);
void source_map_free(SourceMap *map);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SourceMap, source_map_free)
// The sources that a map carries are most of its size, and are not counted in it.
void source_map_drop_contents(SourceMap *map);
size_t source_map_size_bytes(const SourceMap *map);

typedef struct {
  const char *source; // a URL, relative to the map's; the map owns it, and the name
  uint32_t line;
  const char *name; // NULL unless a named token starts at the very column
} Original;

bool source_map_find(const SourceMap *map, uint32_t line, uint32_t column, Original *original);

typedef struct {
  uint32_t line, column;
  Original original; // its source is NULL where the generated code has no original
  uint32_t original_column;
  const char *content; // the source's text, if the map carries it
} SourceMapping;

// Each mapping in turn. Returns false past the last.
bool source_map_at(const SourceMap *map, size_t index, SourceMapping *mapping);
