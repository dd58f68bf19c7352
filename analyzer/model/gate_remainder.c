#include "model/gate_remainder.h"

static bool is_waiting(const Sample *sample) {
  return sample->cause != CAUSE_CPU && sample->cause != CAUSE_GC && sample->cause != CAUSE_UNKNOWN &&
         sample->cause != CAUSE_STOPPED;
}

static uint64_t less(uint64_t whole_ns, uint64_t part_ns) {
  return whole_ns - MIN(whole_ns, part_ns);
}

static double ratio(uint64_t part_ns, uint64_t whole_ns) {
  return whole_ns ? (double)part_ns / (double)whole_ns : 0;
}

static TimeSplit share_of(const TimeSplit *time, double share) {
  return (TimeSplit){time->cpu_ns * share, time->gc_ns * share, time->wait_ns * share, time->runqueue_ns * share,
                     time->stopped_ns * share};
}

// Waiting and being stopped go to the samples that show them, and the rest is shared by weight. Were all of it, time
// without a core would shorten a sleep that is in one block with computing.
static void share_out(const BlockRecord *block, TimeSplit *times) {
  uint64_t all_ns = 0, waiting_ns = 0, stopped_ns = 0;
  for (const Sample *sample = block->samples; sample < block->samples + block->sample_count; sample++) {
    all_ns += sample->weight_ns;
    waiting_ns += is_waiting(sample) ? sample->weight_ns : 0;
    stopped_ns += sample->cause == CAUSE_STOPPED ? sample->weight_ns : 0;
  }
  TimeSplit shown = {.wait_ns = MIN(block->time.wait_ns, waiting_ns),
                     .stopped_ns = MIN(block->time.stopped_ns, stopped_ns)};
  TimeSplit rest = block->time;
  rest.wait_ns -= shown.wait_ns;
  rest.stopped_ns -= shown.stopped_ns;
  for (uint32_t i = 0; i < block->sample_count; i++) {
    const Sample *sample = &block->samples[i];
    TimeSplit own = {.wait_ns = is_waiting(sample) ? sample->weight_ns * ratio(shown.wait_ns, waiting_ns) : 0,
                     .stopped_ns =
                         sample->cause == CAUSE_STOPPED ? sample->weight_ns * ratio(shown.stopped_ns, stopped_ns) : 0};
    times[i] = share_of(&rest, ratio(less(sample->weight_ns, time_total_ns(&own)), all_ns - time_total_ns(&shown)));
    time_add(&times[i], &own);
  }
}

void remainder_init(Remainder *remainder, const BlockRecord *block) {
  *remainder = (Remainder){*block, g_memdup2(block->samples, block->sample_count * sizeof(Sample)),
                           g_new(TimeSplit, block->sample_count)};
  remainder->block.samples = remainder->samples;
  remainder->block.time = block_time(block);
  share_out(&remainder->block, remainder->times);
}

void remainder_init_part(Remainder *part, const Remainder *whole, uint32_t first, uint32_t end) {
  *part = (Remainder){whole->block, g_memdup2(whole->samples + first, (end - first) * sizeof(Sample)),
                      g_memdup2(whole->times + first, (end - first) * sizeof(TimeSplit))};
  BlockRecord *block = &part->block;
  block->samples = part->samples;
  block->sample_count = end - first;
  if (block->sample_count == whole->block.sample_count)
    return;
  block->time = (TimeSplit){0};
  for (uint32_t i = 0; i < block->sample_count; i++)
    time_add(&block->time, &part->times[i]);
  block->start_ns += first ? part->samples[0].offset_ns : 0;
  block->duration_ns = time_total_ns(&block->time);
  block->many_callbacks = false;
  if (end < whole->block.sample_count)
    block->state = BLOCK_ENDED;
}

void remainder_clear(Remainder *remainder) {
  g_free(remainder->samples);
  g_free(remainder->times);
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
