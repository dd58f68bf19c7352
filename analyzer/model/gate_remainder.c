#include "model/gate_remainder.h"

// Time without a core falls on the samples that wanted one: spread evenly, it would shorten a sleep that shares its
// block with computing.
typedef enum { STATE_COMPUTING, STATE_WAITING, STATE_STOPPED, STATE_COUNT } State;

static State state_of(const Sample *sample) {
  if (sample->cause == CAUSE_STOPPED)
    return STATE_STOPPED;
  bool computes = sample->cause == CAUSE_CPU || sample->cause == CAUSE_GC || sample->cause == CAUSE_UNKNOWN;
  return computes ? STATE_COMPUTING : STATE_WAITING;
}

// Moves up to `*room_ns` from one place to another.
static void pour(uint64_t *from_ns, uint64_t *to_ns, uint64_t *room_ns) {
  uint64_t poured_ns = MIN(*from_ns, *room_ns);
  *from_ns -= poured_ns;
  *room_ns -= poured_ns;
  *to_ns += poured_ns;
}

// Fills each state's weight, first with the times that belong to it, then with whatever is left.
static void split_by_state(TimeSplit time, const uint64_t *weights_ns, TimeSplit *parts) {
  uint64_t room_ns[STATE_COUNT] = {weights_ns[0], weights_ns[1], weights_ns[2]};
  pour(&time.stopped_ns, &parts[STATE_STOPPED].stopped_ns, &room_ns[STATE_STOPPED]);
  pour(&time.wait_ns, &parts[STATE_WAITING].wait_ns, &room_ns[STATE_WAITING]);
  for (State state = 0; state < STATE_COUNT; state++) {
    pour(&time.runqueue_ns, &parts[state].runqueue_ns, &room_ns[state]);
    pour(&time.stopped_ns, &parts[state].stopped_ns, &room_ns[state]);
    pour(&time.gc_ns, &parts[state].gc_ns, &room_ns[state]);
    pour(&time.cpu_ns, &parts[state].cpu_ns, &room_ns[state]);
    pour(&time.wait_ns, &parts[state].wait_ns, &room_ns[state]);
  }
}

static TimeSplit share_of(const TimeSplit *time, double share) {
  return (TimeSplit){time->cpu_ns * share, time->gc_ns * share, time->wait_ns * share, time->runqueue_ns * share,
                     time->stopped_ns * share};
}

void remainder_init(Remainder *remainder, const BlockRecord *block) {
  *remainder = (Remainder){*block, g_memdup2(block->samples, block->sample_count * sizeof(Sample)),
                           g_new0(TimeSplit, block->sample_count)};
  remainder->block.samples = remainder->samples;
  remainder->block.time = block_time(block);
  uint64_t weights_ns[STATE_COUNT] = {0};
  for (uint32_t i = 0; i < block->sample_count; i++)
    weights_ns[state_of(&block->samples[i])] += block->samples[i].weight_ns;
  TimeSplit parts[STATE_COUNT] = {0};
  split_by_state(remainder->block.time, weights_ns, parts);
  for (uint32_t i = 0; i < block->sample_count; i++) {
    State state = state_of(&block->samples[i]);
    remainder->times[i] = share_of(&parts[state], (double)block->samples[i].weight_ns / MAX(weights_ns[state], 1));
  }
}

void remainder_clear(Remainder *remainder) {
  g_free(remainder->samples);
  g_free(remainder->times);
}

static uint64_t less(uint64_t whole_ns, uint64_t part_ns) {
  return whole_ns - MIN(whole_ns, part_ns);
}

TimeSplit remainder_time_of(const Remainder *remainder, const bool *flags) {
  TimeSplit time = {0};
  for (uint32_t i = 0; i < remainder->block.sample_count; i++)
    if (flags[i])
      time_add(&time, &remainder->times[i]);
  return time;
}

void remainder_remove(Remainder *remainder, const bool *flags) {
  BlockRecord *block = &remainder->block;
  TimeSplit removed = remainder_time_of(remainder, flags);
  uint32_t kept = 0;
  for (uint32_t i = 0; i < block->sample_count; i++) {
    if (!flags[i]) {
      remainder->samples[kept] = remainder->samples[i];
      remainder->times[kept++] = remainder->times[i];
    }
  }
  const TimeSplit *time = &block->time;
  block->time = (TimeSplit){less(time->cpu_ns, removed.cpu_ns), less(time->gc_ns, removed.gc_ns),
                            less(time->wait_ns, removed.wait_ns), less(time->runqueue_ns, removed.runqueue_ns),
                            less(time->stopped_ns, removed.stopped_ns)};
  block->duration_ns = time_total_ns(&block->time);
  block->sample_count = kept;
}
