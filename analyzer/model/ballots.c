#include "model/ballots.h"

#include <stdlib.h>

#include "recording/order.h"

static int compare_ballots(const void *left_ballot, const void *right_ballot) {
  const Ballot *left = left_ballot;
  const Ballot *right = right_ballot;
  if (left->key != right->key)
    return left->key < right->key ? -1 : 1;
  return ORDER(left->voter, right->voter);
}

void ballots_sort(Ballot *ballots, uint32_t count) {
  // Most blocks have a handful of samples, and for those qsort's own overhead would be most of the cost.
  enum { FEW = 64 };
  if (count > FEW) {
    qsort(ballots, count, sizeof *ballots, compare_ballots);
    return;
  }
  for (uint32_t i = 1; i < count; i++) {
    Ballot moved = ballots[i];
    uint32_t at = i;
    for (; at && compare_ballots(&ballots[at - 1], &moved) > 0; at--)
      ballots[at] = ballots[at - 1];
    ballots[at] = moved;
  }
}

Ballot ballots_winner(Ballot *ballots, uint32_t count) {
  ballots_sort(ballots, count);
  Ballot winner = {0};
  for (uint32_t first = 0, next = 0; first < count; first = next) {
    Ballot sum = ballots[first];
    for (next++; next < count && ballots[next].key == sum.key; next++)
      sum.weight += ballots[next].weight;
    if (!first || sum.weight > winner.weight || (sum.weight == winner.weight && sum.voter < winner.voter))
      winner = sum;
  }
  return winner;
}
