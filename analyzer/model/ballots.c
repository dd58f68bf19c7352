#include "model/ballots.h"

#include <stdlib.h>

static int compare_ballots(const void *left_ballot, const void *right_ballot) {
  const Ballot *left = left_ballot;
  const Ballot *right = right_ballot;
  if (left->key != right->key)
    return left->key < right->key ? -1 : 1;
  return (left->voter > right->voter) - (left->voter < right->voter);
}

void ballots_sort(Ballot *ballots, uint32_t count) {
  uint32_t sorted = 1;
  while (sorted < count && compare_ballots(&ballots[sorted - 1], &ballots[sorted]) <= 0)
    sorted++;
  if (sorted < count)
    qsort(ballots, count, sizeof *ballots, compare_ballots);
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
