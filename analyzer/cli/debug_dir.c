#include "cli/debug_dir.h"

static Sample *name_samples(DebugFolders *folders, const Sample *recorded, uint32_t count) {
  Sample *samples = g_memdup2(recorded, count * sizeof *recorded);
  for (uint32_t i = 0; i < count; i++)
    samples[i].stack = debug_folders_name(folders, samples[i].stack);
  return samples;
}

static JobGroup *name_groups(DebugFolders *folders, const JobGroup *recorded, uint32_t count) {
  JobGroup *groups = g_memdup2(recorded, count * sizeof *recorded);
  for (uint32_t i = 0; i < count; i++)
    groups[i].submitter = debug_folders_name(folders, groups[i].submitter);
  return groups;
}

static void take(void *context, const Record *recorded) {
  const DebugFilter *filter = context;
  Record record = *recorded;
  g_autofree Sample *samples = NULL;
  g_autofree JobGroup *holders = NULL;
  g_autofree JobGroup *waiters = NULL;
  if (record.type == RECORD_BLOCK) {
    samples = name_samples(filter->folders, record.block.samples, record.block.sample_count);
    record.block.samples = samples;
  } else if (record.type == RECORD_CALLS) {
    record.calls.caller = debug_folders_name(filter->folders, record.calls.caller);
  } else if (record.type == RECORD_STARVATION) {
    StarvationRecord *starvation = &record.starvation;
    holders = name_groups(filter->folders, starvation->holders, starvation->holder_count);
    waiters = name_groups(filter->folders, starvation->waiters, starvation->waiter_count);
    starvation->holders = holders;
    starvation->waiters = waiters;
  }
  filter->next.take(filter->next.context, &record);
}

Sink debug_filter_sink(DebugFilter *filter) {
  return (Sink){take, filter};
}
