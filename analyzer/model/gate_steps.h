// The steps of a judgement, each in a file of its own. They fill in the verdict in this order.
#pragma once

#include "model/gate_verdict.h"

void gate_list_omissions(Verdict *verdict);
void gate_list_doubts(Verdict *verdict);
void gate_judge_loops(Verdict *verdict);
void gate_judge_pools(Verdict *verdict);

enum { ALL_LIMITS = (1U << LIMIT_COUNT) - 1, POOL_LIMITS = 1U << LIMIT_QUEUE_DEPTH | 1U << LIMIT_QUEUE_WAIT };

// Does nothing unless one of the limits is set.
void verdict_doubt(Verdict *verdict, unsigned limits, const char *remedy, const char *cause, ...) G_GNUC_PRINTF(4, 5);
void verdict_omit_process(Verdict *verdict, Omitted why, const char *name);
