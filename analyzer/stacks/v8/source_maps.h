// The source maps of one process. The sampling thread only notes where a script says its map is; the naming thread
// loads a map when a frame first needs it.
#pragma once

#include "stacks/runtime.h"

enum { MAX_INLINE_MAP_BYTES = 48 << 20 };

typedef struct SourceMaps SourceMaps;

SourceMaps *source_maps_new(Target *target);
void source_maps_free(SourceMaps *maps);

// `file` is interned. Takes the script's sourceMappingURL, which may be NULL. Returns RuntimeFrame.source_map.
uint64_t source_maps_add(SourceMaps *maps, const char *file, char *url);

// Gives the frame its original file, line, name and origin, if its map has them.
void source_maps_apply(SourceMaps *maps, RuntimeFrame *frame);
