// In a deep program, such as a compiler, some function always has about half of a block under it, and is the culprit of
// one block while its caller is that of the next. Two culprits are kin when the blocks of one usually came close to
// blaming the other. Kin make one finding, under the one that was blamed most often.
#pragma once

#include "model/attribution.h"

typedef struct Kin Kin;

Kin *kin_new(void);
void kin_free(Kin *kin);
// Keeps the pointer to the block's blame, which must have a culprit.
void kin_learn(Kin *kin, const Suspects *suspects, const Attribution *blame);
// Call it after the last kin_learn and before kin_correct.
void kin_settle(Kin *kin);
void kin_correct(const Kin *kin, Attribution *blame);
