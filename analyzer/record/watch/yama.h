// Says when Yama is what keeps the recorder from a process, and what would help.
#pragma once

#include <stdbool.h>

typedef struct {
  const char *why;
  const char *remedy;
} YamaObstacle;

// Takes whether the process is known to have named a tracer of its own. Returns NULL when Yama lets the recorder trace
// any process that it otherwise could.
const YamaObstacle *yama_obstacle(bool has_own_tracer);

// Whether it lets the recorder trace a process only if that names it.
bool yama_needs_naming(void);
