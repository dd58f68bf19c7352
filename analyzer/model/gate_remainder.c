#include "model/gate_remainder.h"

#include "model/attribution.h"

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

static bool is_on_disk(const Sample *sample) {
  return sample->cause == CAUSE_FILE_IO || sample->cause == CAUSE_PAGE_FAULTS;
}

static uint64_t asleep_ns(const Sample *sample) {
  return !sample_is_waiting(sample) || is_on_disk(sample) || sample->cause == CAUSE_STOPPED ? 0 : sample->weight_ns;
}

static uint64_t on_disk_ns(const Sample *sample) {
  return is_on_disk(sample) ? sample->weight_ns : 0;
}

static uint64_t stopped_ns(const Sample *sample) {
  return sample->cause == CAUSE_STOPPED ? sample->weight_ns : 0;
}

static uint64_t computing_ns(const Sample *sample) {
  return sample->cpu_ns;
}

// Shares a part of the block's time among the samples that show it. Returns false when none does.
static bool share_by(const BlockRecord *block, TimeSplit part, uint64_t (*shown_ns)(const Sample *), TimeSplit *times) {
  uint64_t all_ns = 0;
  for (uint32_t i = 0; i < block->sample_count; i++)
    all_ns += shown_ns(&block->samples[i]);
  for (uint32_t i = 0; i < block->sample_count; i++) {
    TimeSplit share = share_of(&part, ratio(shown_ns(&block->samples[i]), all_ns));
    time_add(&times[i], &share);
  }
  return all_ns;
}

// Gives the samples as much of a kind of time as they show, or as is left.
static void hand_out(const BlockRecord *block, uint64_t *left_ns, TimeSplit unit, uint64_t (*shown_ns)(const Sample *),
                     TimeSplit *times) {
  uint64_t taken_ns = 0;
  for (uint32_t i = 0; i < block->sample_count; i++)
    taken_ns = MIN(taken_ns + shown_ns(&block->samples[i]), *left_ns);
  share_by(block, share_of(&unit, (double)taken_ns), shown_ns, times);
  *left_ns -= taken_ns;
}

// What no sample shows fills what is left of the samples' weights.
static void share_rest(const BlockRecord *block, const TimeSplit *rest, TimeSplit *times) {
  uint64_t room_ns = 0;
  for (uint32_t i = 0; i < block->sample_count; i++)
    room_ns += less(block->samples[i].weight_ns, time_total_ns(&times[i]));
  for (uint32_t i = 0; i < block->sample_count; i++) {
    TimeSplit share = share_of(rest, ratio(less(block->samples[i].weight_ns, time_total_ns(&times[i])), room_ns));
    time_add(&times[i], &share);
  }
}

// Time without a core comes in spells. Shared by weight, it would shorten a test or a sleep that had none of it.
static void share_out(const BlockRecord *block, TimeSplit *times) {
  TimeSplit rest = block->time;
  // A sleeper surely waits, while a read of a file may as well be computing, or waiting for a core.
  hand_out(block, &rest.wait_ns, (TimeSplit){.wait_ns = 1}, asleep_ns, times);
  hand_out(block, &rest.wait_ns, (TimeSplit){.wait_ns = 1}, on_disk_ns, times);
  hand_out(block, &rest.stopped_ns, (TimeSplit){.stopped_ns = 1}, stopped_ns, times);
  if (share_by(block, (TimeSplit){.cpu_ns = rest.cpu_ns, .gc_ns = rest.gc_ns}, computing_ns, times))
    rest.cpu_ns = rest.gc_ns = 0;
  share_rest(block, &rest, times);
}

void remainder_init(Remainder *remainder, const BlockRecord *block) {
  *remainder = (Remainder){*block, g_memdup2(block->samples, block->sample_count * sizeof(Sample)),
                           g_new0(TimeSplit, block->sample_count)};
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
