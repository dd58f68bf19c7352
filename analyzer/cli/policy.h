// Turns what check and diff were given into the gate's terms.
#pragma once

#include "cli/arguments.h"
#include "model/gate.h"

// Borrows from the arguments, and `rules`.
Policy policy_of(const Arguments *arguments, GArray *rules);

// One side of a comparison.
typedef struct {
  FindingSet findings;
  Gate *gate; // holds what the findings of a recording point to
} Side;

// From a recording or a JSON report.
bool side_read(Side *side, const char *path, const Policy *policy, GError **error);
void side_clear(Side *side);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Side, side_clear)
