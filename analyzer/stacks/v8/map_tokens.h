// Compares what a source map says with the generated code that it is said to describe.
#pragma once

#include "stacks/target.h"
#include "stacks/v8/source.h"
#include "stacks/v8/source_map.h"

typedef struct {
  size_t compared, wrong; // mappings
  uint32_t recent;        // a bit for each of the last 32 that were compared, set if it was wrong
  int worst_stretch;      // the most that were wrong of any 32 in a row
} MapFit;

// A mapping is wrong when the code has no such line and column.
MapFit map_compare_places(const SourceMap *map, const V8Source *generated);

// A mapping is also wrong when the name, number or string that the original has there is not in the code. An original
// that the map does not carry is read from disk; without one, a mapping is not compared.
MapFit map_compare_tokens(const SourceMap *map, const V8Source *generated, Target *target, const char *map_path);
