// A block's samples, voting by their weights.
#pragma once

#include "model/ballots.h"
#include "model/identity.h"

typedef struct {
  const Sample *sample;
  const Frame *culprit;
  uint32_t culprit_index;
  const Frame *dependency;
  const char *operation;
} Voter;

typedef struct {
  Voter *voters;
  Ballot *ballots;
  uint32_t count;
} Jury;

// A sample that blames the frame at this index.
Voter voter_for(const Sample *sample, uint32_t culprit_index);

// What its culprit called: the operation, or else the library's function. NULL for the culprit's own code.
static inline const char *voter_callee(const Voter *voter) {
  if (voter->operation || !voter->dependency)
    return voter->operation;
  return frame_has_name(voter->dependency) ? voter->dependency->function : NULL;
}

// Returns 0 to abstain.
typedef uint64_t (*Question)(const Voter *voter);

// Seats every sample that was not stopped, with no culprit. There must be room for all of the block's.
void jury_seat_all(Jury *jury, const BlockRecord *block);
// Seats the witnesses of the function that is to blame.
void jury_seat_witnesses(Jury *jury, const Suspects *suspects, bool many_callbacks);

Ballot jury_ask(const Jury *jury, Question question);
// Whether one answer has most of the whole jury's weight.
bool jury_wins_outright(const Jury *jury, Question question);
// Keeps the winner's voters. Returns the first of them, or NULL when all abstain and so stay.
const Voter *jury_settle(Jury *jury, Question question);
