#include "recording/names.h"

#include <string.h>

const char *const ROLE_NAMES[ROLE_COUNT + 1] = {"main", "worker", "helper"};
const char *const STAGE_NAMES[STAGE_COUNT + 1] = {"running", "startup", "shutdown"};
const char *const CAUSE_NAMES[CAUSE_COUNT + 1] = {
    "unknown", "cpu",           "gc",   "many_callbacks", "file_io",     "network_io",  "pipe_io",
    "dns",     "child_process", "lock", "sleep",          "page_faults", "cpu_starved", "stopped"};
const char *const LANGUAGE_NAMES[LANGUAGE_COUNT + 1] = {"native", "javascript", "python"};
const char *const ORIGIN_NAMES[ORIGIN_COUNT + 1] = {"user", "dependency", "runtime"};
const char *const BLOCK_STATE_NAMES[BLOCK_STATE_COUNT + 1] = {"growing", "ended", "cut_off", "withdrawn"};
const char *const GAP_KIND_NAMES[GAP_KIND_COUNT + 1] = {"detail", "loops", "pool"};
const char *const RECORD_TYPE_NAMES[RECORD_TYPE_COUNT + 1] = {
    "run", "process", "loop", "iterations", "block", "calls", "pool", "jobs", "starvation", "gap", "checkpoint"};

int name_index(const char *const *names, const char *name) {
  for (int i = 0; name && names[i]; i++)
    if (!strcmp(names[i], name))
      return i;
  return -1;
}
