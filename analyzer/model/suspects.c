#include "model/suspects.h"

#include <stdlib.h>

#include "model/ballots.h"
#include "model/identity.h"
#include "recording/order.h"

enum { NO_TIER = TIER_COUNT, FIRST_RUNTIME_TIER = 2 * ORIGIN_RUNTIME };

// Between callbacks a runtime shows only frames of its own. It takes the blame when it shows hardly any other.
static const double LEAST_CALLBACK_SHARE = 0.1;

int stack_culprit_index(const Stack *stack) {
  int best = -1;
  unsigned best_tier = NO_TIER;
  for (uint32_t i = 0; stack && i < stack->depth && best_tier; i++)
    if (frame_tier(stack->frames[i]) < best_tier) {
      best = (int)i;
      best_tier = frame_tier(stack->frames[i]);
    }
  return best;
}

static unsigned sample_tier(const Sample *sample) {
  int index = sample->cause == CAUSE_STOPPED ? -1 : stack_culprit_index(sample->stack);
  return index < 0 ? NO_TIER : frame_tier(sample->stack->frames[index]);
}

static unsigned heaviest_tier(const double *weights, unsigned first, unsigned end) {
  unsigned heaviest = first;
  for (unsigned tier = first; tier < end; tier++)
    if (weights[tier] > weights[heaviest])
      heaviest = tier;
  return heaviest;
}

static unsigned choose_tier(const BlockRecord *block, const uint8_t *tiers) {
  double weights[TIER_COUNT + 1] = {0};
  for (uint32_t i = 0; i < block->sample_count; i++)
    weights[tiers[i]] += (double)block->samples[i].weight_ns + 1;
  unsigned program = heaviest_tier(weights, 0, FIRST_RUNTIME_TIER);
  unsigned runtime = heaviest_tier(weights, FIRST_RUNTIME_TIER, TIER_COUNT);
  double needed = block->many_callbacks ? 0 : LEAST_CALLBACK_SHARE * (weights[program] + weights[runtime]);
  return weights[program] > needed ? program : runtime;
}

// One ballot for each frame of the tier on each witness's stack.
static Ballot *cast_ballots(const Suspects *suspects, uint32_t *count) {
  size_t frames = 0;
  for (uint32_t i = 0; i < suspects->witness_count; i++)
    frames += suspects->witnesses[i]->stack->depth;
  Ballot *ballots = g_new(Ballot, frames + 1);
  *count = 0;
  for (uint32_t i = 0; i < suspects->witness_count; i++) {
    const Stack *stack = suspects->witnesses[i]->stack;
    for (uint32_t at = 0; at < stack->depth; at++)
      if (frame_tier(stack->frames[at]) == suspects->tier)
        ballots[(*count)++] = (Ballot){.key = function_key(stack->frames[at]), .voter = i};
  }
  return ballots;
}

static void count_suspects(Suspects *suspects) {
  uint32_t count;
  g_autofree Ballot *ballots = cast_ballots(suspects, &count);
  ballots_sort(ballots, count);
  suspects->suspects = g_new(Suspect, count + 1);
  for (uint32_t i = 0; i < count; i++) {
    if (!i || ballots[i].key != ballots[i - 1].key)
      suspects->suspects[suspects->suspect_count++] = (Suspect){.key = ballots[i].key};
    else if (ballots[i].voter == ballots[i - 1].voter)
      continue; // recursion
    Suspect *suspect = &suspects->suspects[suspects->suspect_count - 1];
    suspect->weight_ns += suspects->witnesses[ballots[i].voter]->weight_ns;
    suspect->samples += suspects->witnesses[ballots[i].voter]->count;
  }
}

Suspects suspects_of(const BlockRecord *block) {
  g_autofree uint8_t *tiers = g_new(uint8_t, block->sample_count + 1);
  for (uint32_t i = 0; i < block->sample_count; i++)
    tiers[i] = (uint8_t)sample_tier(&block->samples[i]);
  Suspects suspects = {.tier = choose_tier(block, tiers), .witnesses = g_new(const Sample *, block->sample_count + 1)};
  for (uint32_t i = 0; i < block->sample_count; i++) {
    if (tiers[i] != suspects.tier)
      continue;
    suspects.witnesses[suspects.witness_count++] = &block->samples[i];
    suspects.weight_ns += block->samples[i].weight_ns;
    suspects.samples += block->samples[i].count;
  }
  double own_ns = (double)time_own_ns(&block->time) + 1;
  suspects.worth = own_ns / (own_ns + (double)block->time.runqueue_ns);
  count_suspects(&suspects);
  return suspects;
}

void suspects_clear(Suspects *suspects) {
  g_free(suspects->witnesses);
  g_free(suspects->suspects);
}

static int compare_to_suspect(const void *key, const void *suspect) {
  uint64_t wanted = *(const uint64_t *)key;
  uint64_t found = ((const Suspect *)suspect)->key;
  return ORDER(wanted, found);
}

const Suspect *suspects_find(const Suspects *suspects, const Frame *frame) {
  if (frame_tier(frame) != suspects->tier)
    return NULL;
  uint64_t key = function_key(frame);
  return bsearch(&key, suspects->suspects, suspects->suspect_count, sizeof(Suspect), compare_to_suspect);
}
