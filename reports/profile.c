#include "reports/profile.h"

#include "recording/names.h"

const Sample *block_samples(const Block *block, Sample *spare, uint32_t *count) {
  *count = MAX(block->sample_count, 1);
  if (block->sample_count)
    return block->samples;
  *spare = (Sample){.weight_ns = block->duration_ns, .cause = block->blame->cause};
  return spare;
}

uint64_t sample_profile_ns(const Block *block, const Sample *sample) {
  if (block->tally.total_ns == block->duration_ns || block->duration_ns == 0)
    return sample->weight_ns;
  return (unsigned __int128)sample->weight_ns * block->tally.total_ns / block->duration_ns;
}

const char *finding_apart(const Finding *finding) {
  if (finding_is_counted(finding))
    return NULL;
  return finding->stage == STAGE_RUNNING ? "worker thread" : STAGE_NAMES[finding->stage];
}

static const Frame *made_up_frame(const char *words) {
  g_autofree char *name = g_strdup_printf("[%s]", words);
  return frame_intern(&(Frame){.function = name, .origin = ORIGIN_RUNTIME});
}

const Frame *sample_remark(const Block *block, const Sample *sample) {
  static _Thread_local const Frame *by_cause[CAUSE_COUNT];
  Cause cause = block->blame->cause == CAUSE_CPU_STARVED ? CAUSE_CPU_STARVED : sample->cause;
  bool has_stack = sample->stack && sample->stack->depth;
  if (cause != CAUSE_GC && cause != CAUSE_STOPPED && cause != CAUSE_CPU_STARVED) {
    if (has_stack)
      return NULL;
    cause = CAUSE_UNKNOWN;
  }
  if (!by_cause[cause])
    by_cause[cause] = made_up_frame(cause == CAUSE_UNKNOWN ? "no stack" : CAUSE_NAMES[cause]);
  return by_cause[cause];
}

static guint entry_hash(const void *key) {
  const ProfileEntry *entry = key;
  return (g_direct_hash(entry->process) * 31 + g_direct_hash(entry->finding)) * 8191 + g_direct_hash(entry->stack) +
         entry->cause;
}

static gboolean entry_equal(const void *first, const void *second) {
  const ProfileEntry *a = first, *b = second;
  return a->process == b->process && a->finding == b->finding && a->stack == b->stack && a->remark == b->remark &&
         a->cause == b->cause;
}

GPtrArray *profile_entries(const Report *report) {
  GPtrArray *entries = g_ptr_array_new_with_free_func(g_free);
  g_autoptr(GHashTable) known = g_hash_table_new(entry_hash, entry_equal);
  for (guint i = 0; i < report->blocks->len; i++) {
    const Block *block = report->blocks->pdata[i];
    Sample spare;
    uint32_t count;
    for (const Sample *sample = block_samples(block, &spare, &count); count--; sample++) {
      ProfileEntry key = {block->loop->process, block->finding, sample->stack, sample_remark(block, sample),
                          .cause = sample->cause};
      ProfileEntry *entry = g_hash_table_lookup(known, &key);
      if (!entry) {
        entry = g_memdup2(&key, sizeof key);
        g_hash_table_add(known, entry);
        g_ptr_array_add(entries, entry);
      }
      entry->samples += sample->count;
      entry->blocked_ns += sample_profile_ns(block, sample);
    }
  }
  return entries;
}

void profile_entry_frames(const ProfileEntry *entry, GPtrArray *frames) {
  g_ptr_array_set_size(frames, 0);
  const char *apart = finding_apart(entry->finding);
  if (apart)
    g_ptr_array_add(frames, (void *)made_up_frame(apart));
  for (uint32_t i = entry->stack ? entry->stack->depth : 0; i--;)
    g_ptr_array_add(frames, (void *)entry->stack->frames[i]);
  if (entry->remark)
    g_ptr_array_add(frames, (void *)entry->remark);
}
