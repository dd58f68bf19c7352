// Whether a source map on disk belongs to the code that runs. A deploy may have replaced the map, the script or both,
// with any modification time, and the process goes on with the script that it has read.
#pragma once

#include "stacks/v8/disk_file.h"
#include "stacks/v8/script.h"
#include "stacks/v8/source_map.h"

typedef struct {
  Target *target;
  const V8Script *script;
  const V8Source *running;     // whole, and with its text
  const DiskFile *script_file; // NULL when there is none
  const SourceMap *map;        // with its contents
  const char *map_path;
  const DiskFile *map_file;
} MapCheck;

bool map_belongs(const MapCheck *check);
