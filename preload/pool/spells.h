// Tells the recorder who waited long and who ran meanwhile, at a rate that does not depend on the number of jobs.
// While the recorder does not read, spells grow longer and none is lost.
#pragma once

#include "preload/pool/shared.h"

// `slice_start_ns` is the caller's to keep: when the spells that still grow were begun.
void spells_add(SharedPool *pool, uint64_t *slice_start_ns, Spell job);
