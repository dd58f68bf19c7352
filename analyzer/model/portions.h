// Parts a block among the places that each took some least time by themselves. The samples form a tree of calls, by
// function, line and operation. A node takes what its branches have left, if that is enough.
#pragma once

#include "model/attribution.h"
#include "model/gate_remainder.h"

// The functions from the outermost down to a place, and last its operation. The numbers hold across runs, as a
// finding's id does.
typedef struct {
  uint32_t length;
  uint32_t steps[];
} Path;

typedef struct Parting Parting;

// Valid only during the call that delivers it.
typedef struct {
  uint64_t key;          // tells lines and overloads apart; holds only within this process
  const Frame *anchor;   // the innermost function that all its samples are under; NULL if only the runtime's code ran
  const char *operation; // that all its samples are in, or NULL
  bool is_spread;        // over the anchor's callees, so that it grows when one of them falls under the least time
  TimeSplit time;
  uint64_t samples;
  uint64_t evidence; // its samples, counted several times if they are in a row, which chance seldom brings about
  const Parting *parting;
  const struct Ballot *members;
  uint32_t member_count;
  uint32_t level;
} Portion;

typedef struct {
  uint64_t least_ns;      // of own time
  uint64_t least_samples; // unless it waits
  bool only_waits;
  void (*take)(void *context, const Portion *portion);
  void *context;
} PortionSink;

void portions_find(const BlockRecord *block, const PortionSink *sink);

// Borrows from the block.
Attribution portion_blame(const Portion *portion);
// The caller frees it.
Path *portion_path(const Portion *portion);
