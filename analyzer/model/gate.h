// Judges recordings by a policy. Give it the records, then ask for its verdict.
#pragma once

#include "model/gate_verdict.h"

typedef struct Gate Gate;

// Borrows the policy.
Gate *gate_new(const Policy *policy);
void gate_free(Gate *gate);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Gate, gate_free)

// For the records of the recording at `path`.
Sink gate_sink(Gate *gate, const char *path);

// Call one of these, once. The result lives as long as the gate.
const Verdict *gate_judge(Gate *gate, int wait_status);
FindingSet gate_findings(Gate *gate);
