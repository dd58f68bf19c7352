// Splits a block's time into CPU, garbage collection, waiting, waiting for a core, and stopped.
//
// The sums come from the kernel's counters, so they hold even when the recorder was late. Samples only bound and share
// them out, and time that cannot be placed is the block's own.
#pragma once

#include "record/scribe/parts.h"

TimeSplit split_time(const Episode *episode, const Outcome *outcome, const Part *part);
// Whether the kernel keeps the counters. It must have a sample.
bool split_has_counters(const Episode *episode);
bool split_was_throttled(const Episode *episode, const Outcome *outcome);
