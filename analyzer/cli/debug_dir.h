// report --debug-dir: a sink that names the stacks of each record, and passes the record on.
#pragma once

#include "recording/records.h"
#include "stacks/debug_folders.h"

typedef struct {
  DebugFolders *folders;
  Sink next;
} DebugFilter;

// The filter must outlive the sink.
Sink debug_filter_sink(DebugFilter *filter);
