// The source maps of one process, each loaded when a frame first needs it. For the naming thread.
#pragma once

#include "stacks/runtime.h"

typedef struct SourceMaps SourceMaps;

SourceMaps *source_maps_new(Target *target);
void source_maps_free(SourceMaps *maps);

// Gives a frame that has a script its line; and its original file, line, name and origin, if the script's map has them.
void source_maps_place(SourceMaps *maps, RuntimeFrame *frame);
