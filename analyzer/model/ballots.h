// Weighted votes, for every "which took the most time".
#pragma once

#include <stdint.h>

typedef struct Ballot {
  uint64_t key;
  uint64_t weight;
  uint32_t voter;
} Ballot;

// By key, then by voter.
void ballots_sort(Ballot *ballots, uint32_t count);

// The key with the most weight, that weight, and its first voter; of equals, the one whose first voter comes first. All
// zeros without a ballot. Sorts the ballots.
Ballot ballots_winner(Ballot *ballots, uint32_t count);
