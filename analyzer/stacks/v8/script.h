// A script's file and lines. Finding its lines means reading all of its source, so scripts are kept.
#pragma once

#include "recording/stack.h"
#include "stacks/v8/heap.h"
#include "stacks/v8/source_maps.h"

typedef struct {
  const char *file; // interned; NULL for eval and new Function
  Origin origin;
  uint32_t length;
  int32_t line_offset;
  uint64_t source_map; // a key of source_maps.h, or 0
  GArray *line_starts; // of uint32_t; empty when the source cannot be read
} V8Script;

typedef struct V8Scripts V8Scripts;

V8Scripts *v8_scripts_new(SourceMaps *maps);
void v8_scripts_free(V8Scripts *scripts);

// The Script object of a SharedFunctionInfo; 0 for a builtin.
V8Value v8_script_of(const V8Heap *heap, V8Value shared);
V8Value v8_script_source(const V8Heap *heap, V8Value script);
// The result is valid until the next call.
const V8Script *v8_scripts_get(V8Scripts *scripts, const V8Heap *heap, V8Value script);

// Both count from 1, and are 0 when not known.
void v8_script_locate(const V8Script *script, int32_t position, uint32_t *line, uint32_t *column);
