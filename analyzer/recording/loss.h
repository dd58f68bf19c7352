// Counts the records that could not be written, and words the gap that stands for them.
#pragma once

#include "recording/records.h"

typedef struct {
  int failure; // the errno that began it; 0 while there is no loss
  TimeSpan time;
  bool has_figures; // more was dropped than a later context restates
  uint64_t blocks;
  uint64_t longest_block_ns;
  uint64_t starvations;
} Loss;

Sink loss_sink(Loss *loss);
// Sends nothing when nothing was lost after all.
void loss_send_gap(const Loss *loss, const RunRecord *run, Sink sink);

// "from 2.1 s to 4.0 s of the run (2027-01-04 15:04:40 to 15:04:42 UTC)"
char *span_text(TimeSpan span, const RunRecord *run);
