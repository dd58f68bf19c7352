#include "model/gate_tests.h"

#include "common/units.h"
#include "model/identity.h"

// Between two tests node:test runs 8 microtasks and Jest about 70, and more with hooks. An await takes 1 to 3.
enum { FEWEST_BETWEEN_TESTS = 7, MOST_BETWEEN_TESTS = 500 };
enum { NEIGHBOURS = 5, LIKE_NEIGHBOURS = 4 };
static const uint64_t LONG_CALLBACK_NS = 10 * NS_PER_MS;

// Counts the nearest bursts, in one direction, that are as large as the one before this sample.
static unsigned count_like_bursts(const BlockRecord *block, uint32_t index, int step) {
  unsigned like = 0, seen = 0;
  for (uint32_t i = index + step; i < block->sample_count && seen < NEIGHBOURS; i += step) {
    seen += block->samples[i].callbacks > 0;
    like += block->samples[i].callbacks == block->samples[index].callbacks;
  }
  return like;
}

// The runner shows as a burst of brief callbacks after a long one; a chain that reschedules itself has no long one. On
// a busy machine it may seem to, being sampled twice while it waits for a core, but then its bursts vary.
static bool follows_burst(const Remainder *whole, uint32_t index) {
  const BlockRecord *block = &whole->block;
  if (block->samples[index].callbacks < FEWEST_BETWEEN_TESTS || block->samples[index].callbacks > MOST_BETWEEN_TESTS)
    return false;
  uint64_t samples = 0, own_ns = 0;
  for (uint32_t i = index; i-- > 0;) {
    samples += block->samples[i].count;
    own_ns += time_own_ns(&whole->times[i]);
    if (block->samples[i].callbacks)
      break;
  }
  return samples > 1 && (own_ns >= LONG_CALLBACK_NS ||
                         count_like_bursts(block, index, -1) + count_like_bursts(block, index, 1) >= LIKE_NEIGHBOURS);
}

// Where the runner's timers show, there is no need to guess.
static bool begins_test(Runner runner, const Remainder *whole, uint32_t index, bool is_another_function) {
  const Sample *sample = &whole->block.samples[index];
  for (uint32_t i = index; runner == RUNNER_TIMED && sample->timer_stamp && i-- > 0;)
    if (whole->block.samples[i].timer_stamp)
      return sample->timer_stamp != whole->block.samples[i].timer_stamp &&
             (is_another_function || sample->callbacks >= FEWEST_BETWEEN_TESTS);
  return is_another_function || follows_burst(whole, index);
}

static uint32_t next_task(const BlockRecord *block, uint32_t index) {
  while (index < block->sample_count && !block->samples[index].task)
    index++;
  return index < block->sample_count ? block->samples[index].task : 0;
}

uint32_t tests_find_end(Matcher *matcher, Runner runner, const Remainder *whole, uint32_t first) {
  const BlockRecord *block = &whole->block;
  const Frame *test = NULL;
  bool goes_on = false; // an async call that was seen will be seen again, so no border lies in between
  for (uint32_t i = first; i < block->sample_count; i++) {
    const Sample *sample = &block->samples[i];
    Errand errand = matcher_match(matcher, sample)->errand;
    bool is_another = errand.test && test && function_key(errand.test) != function_key(test);
    if (i > first &&
        ((errand.is_called && sample->callbacks) || (!goes_on && begins_test(runner, whole, i, is_another))))
      return i;
    if (errand.is_between && !goes_on)
      return i + 1;
    test = errand.test ?: test;
    if (sample->task)
      goes_on = sample->task == next_task(block, i + 1);
  }
  return block->sample_count;
}
