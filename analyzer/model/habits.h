// What many blocks together tell of a function. A short block has few samples, so work that is spread over many callees
// seems to be now in one and now in another. Such a callee gives itself away: when one sample of a block is in it, the
// others mostly are not.
#pragma once

#include "model/attribution.h"

GHashTable *habits_new(void);
// Keeps the pointer to the block's blame, which must have a culprit.
void habits_learn(GHashTable *habits, const Suspects *suspects, const Attribution *blame);

// Moves a tentative blame from a function that is usually a small part of its blocks: to the usual culprit of those
// blocks, or else to its caller. One of many callbacks has no such caller, and loses its culprit.
void habits_correct(GHashTable *habits, Attribution *blame);
