// What the addon sends the probe, on this descriptor, while Node stands still for one byte in reply.
#pragma once

#include <stdint.h>

enum { PROBE_FD = 3 };

typedef struct {
  uint64_t isolate;
  uint64_t pc, sp;
} Stop;
