// Finds the contributors that a baseline does not know, inside findings that it does.
#pragma once

#include "model/diff.h"

// Makes each finding worse that is neither new nor worse, but has a newcomer that took more than `least_ns` of a block.
void newcomers_mark(GArray *changes, const FindingSet *before, const FindingSet *after, uint64_t least_ns);
