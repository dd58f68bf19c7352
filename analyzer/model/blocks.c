// Keeps each block, with its blame.
#include <string.h>

#include "model/habits.h"
#include "model/identity.h"
#include "model/state.h"
#include "recording/shapes.h"

enum { GROUP_WORDS = 10 };

static void spell_group(const Group *group, uintptr_t words[GROUP_WORDS]) {
  const Attribution *blame = &group->blame;
  uintptr_t small = blame->cause << 8 | group->stage << 3 | (unsigned)blame->has_other_targets << 2 |
                    (unsigned)blame->throttled << 1 | blame->tentative;
  const uintptr_t spelled[GROUP_WORDS] = {small,
                                          (uintptr_t)group->loop,
                                          (uintptr_t)blame->culprit,
                                          (uintptr_t)blame->dependency,
                                          (uintptr_t)blame->under,
                                          (uintptr_t)blame->stack,
                                          (uintptr_t)blame->operation,
                                          (uintptr_t)blame->call,
                                          (uintptr_t)blame->target,
                                          (uintptr_t)blame->phase};
  memcpy(words, spelled, sizeof spelled);
}

static guint group_hash(const void *group) {
  uintptr_t words[GROUP_WORDS];
  spell_group(group, words);
  uint64_t hash = 0;
  for (int i = 0; i < GROUP_WORDS; i++)
    hash = hash_number(hash, words[i]);
  return (guint)hash;
}

static gboolean group_equal(const void *left, const void *right) {
  uintptr_t words[2][GROUP_WORDS];
  spell_group(left, words[0]);
  spell_group(right, words[1]);
  return !memcmp(words[0], words[1], sizeof words[0]);
}

GHashTable *groups_new(void) {
  return g_hash_table_new_full(group_hash, group_equal, g_free, NULL);
}

static Group *group_for(Model *model, LoopState *loop, Stage stage, Attribution blame) {
  if (model->options.aggregate_only) {
    blame.stack = NULL;
    blame.target = NULL;
    blame.tentative = false;
  }
  Group wanted = {.blame = model_keep_blame(model, blame), .loop = loop, .stage = stage};
  Group *group = g_hash_table_lookup(model->groups, &wanted);
  if (!group) {
    group = g_memdup2(&wanted, sizeof wanted);
    g_hash_table_add(model->groups, group);
  }
  return group;
}

void tally_add(Tally *sum, const Tally *tally) {
  sum->count += tally->count;
  sum->total_ns += tally->total_ns;
  sum->max_ns = MAX(sum->max_ns, tally->max_ns);
  sum->max_own_ns = MAX(sum->max_own_ns, tally->max_own_ns);
  time_add(&sum->time, &tally->time);
}

static Tally tally_of(const BlockRecord *record) {
  TimeSplit time = block_time(record);
  Tally tally = {1, record->duration_ns, record->duration_ns, time_own_ns(&time), time};
  const ShedBlocks *shed = record->shed;
  if (!shed)
    return tally;
  tally_add(&tally, &(Tally){0, time_total_ns(&shed->time), shed->duration_ns.max, 0, shed->time});
  for (uint32_t i = 0; i < shed->duration_ns.bucket_count; i++)
    tally.count += shed->duration_ns.buckets[i].count;
  return tally;
}

static const Sample *keep_samples(Model *model, const BlockRecord *record) {
  Sample *samples = g_memdup2(record->samples, record->sample_count * sizeof *samples);
  for (uint32_t i = 0; i < record->sample_count; i++) {
    model_keep_stack(model, samples[i].stack);
    samples[i].operation = model_keep_text(model, samples[i].operation);
    samples[i].call = model_keep_text(model, samples[i].call);
    samples[i].target = model_keep_text(model, samples[i].target);
    samples[i].phase = model_keep_text(model, samples[i].phase);
  }
  return samples;
}

static KeptBlock *block_new(Model *model, LoopState *loop, const BlockRecord *record, Attribution blame) {
  KeptBlock *kept = g_new(KeptBlock, 1);
  kept->start_in_run_ns = record->start_ns;
  kept->block = (Block){.loop = &loop->loop,
                        .blame = &group_for(model, loop, record->stage, blame)->blame,
                        .stage = record->stage,
                        .ended = record->state == BLOCK_ENDED,
                        .growing = record->state == BLOCK_GROWING,
                        .duration_ns = record->duration_ns,
                        .time = block_time(record),
                        .tally = tally_of(record)};
  if (model->options.keep_samples && !model->options.aggregate_only) {
    kept->block.samples = keep_samples(model, record);
    kept->block.sample_count = record->sample_count;
  }
  contributors_take(model, &kept->block, record);
  return kept;
}

void block_free(void *block) {
  g_free((void *)((Block *)block)->samples);
  g_free(((Block *)block)->shares);
  g_free(block);
}

// Takes the block.
static void store(Model *model, KeptBlock *kept) {
  Group *group = (Group *)kept->block.blame;
  KeptBlock *only = (KeptBlock *)group->only_block;
  if (!only) {
    g_ptr_array_add(model->blocks, kept);
    group->only_block = model->options.aggregate_only ? &kept->block : NULL;
    return;
  }
  Tally sum = only->block.tally;
  tally_add(&sum, &kept->block.tally);
  if (kept->block.tally.max_own_ns > only->block.tally.max_own_ns)
    *only = *kept;
  only->block.tally = sum;
  g_free(kept);
}

static bool is_in_window(const RunState *run, const BlockRecord *block) {
  return window_share(run->window, block->start_ns, block->start_ns + block->duration_ns) > 0;
}

void blocks_take(Model *model, LoopState *loop, const Record *record) {
  const BlockRecord *block = &record->block;
  RunState *run = model->run;
  if (block->state == BLOCK_GROWING) {
    Record *copy = record_copy(record);
    g_hash_table_replace(run->growing, &copy->block.id, copy);
    return;
  }
  g_hash_table_remove(run->growing, &block->id);
  if (block->state == BLOCK_WITHDRAWN || !is_in_window(run, block))
    return;
  g_auto(Suspects) suspects = suspects_of(block);
  Attribution blame = block_attribute_among(block, &suspects, run->run.header.threshold_ns);
  KeptBlock *kept = block_new(model, loop, block, blame);
  if (blame.culprit && !model->options.aggregate_only) {
    habits_learn(model->habits, &suspects, kept->block.blame);
    kin_learn(model->kin, &suspects, kept->block.blame);
  }
  loop_count_block(&loop->totals, block);
  store(model, kept);
}

void blocks_take_dropped(Model *model, LoopState *loop, const IterationsRecord *iterations) {
  BlockRecord longest = {
      .state = BLOCK_ENDED, .start_ns = iterations->start_ns, .duration_ns = iterations->dropped_max_ns};
  KeptBlock *kept = block_new(model, loop, &longest, (Attribution){0});
  kept->block.tally.count = iterations->dropped_blocks;
  kept->block.tally.total_ns = kept->block.tally.time.wait_ns = iterations->dropped_ns;
  model->run->dropped_blocks += iterations->dropped_blocks;
  store(model, kept);
}

static void make_growing_blocks(Model *model, const RunState *run) {
  GHashTableIter records;
  g_hash_table_iter_init(&records, run->growing);
  for (void *record; g_hash_table_iter_next(&records, NULL, &record);) {
    const BlockRecord *block = &((const Record *)record)->block;
    if (!is_in_window(run, block))
      continue;
    LoopState *loop = g_hash_table_lookup(run->by_id[RECORD_LOOP], GUINT_TO_POINTER(block->loop));
    loop_count_block(&loop->reported, block);
    g_ptr_array_add(model->growing_blocks,
                    block_new(model, loop, block, block_attribute(block, run->run.header.threshold_ns)));
  }
}

static void report_block(void *data, void *report) {
  KeptBlock *kept = data;
  Block *block = &kept->block;
  Loop *loop = (Loop *)block->loop;
  if (block->stage == STAGE_RUNNING && loop->role != ROLE_HELPER) {
    loop->figures.block_count += block->tally.count;
    loop->figures.blocked_ns += block->tally.total_ns;
    loop->figures.max_block_ns = MAX(loop->figures.max_block_ns, block->tally.max_ns);
  }
  block->start_ns = loop->process->run->start_ns + kept->start_in_run_ns;
  if (is_reported(loop))
    g_ptr_array_add(((Report *)report)->blocks, block);
}

static int compare_starts(const void *left, const void *right) {
  return ORDER((*(const Block *const *)left)->start_ns, (*(const Block *const *)right)->start_ns);
}

void blocks_report(Model *model) {
  g_ptr_array_set_size(model->growing_blocks, 0);
  for (guint i = 0; i < model->runs->len; i++)
    make_growing_blocks(model, model->runs->pdata[i]);
  g_ptr_array_foreach(model->blocks, report_block, &model->report);
  g_ptr_array_foreach(model->growing_blocks, report_block, &model->report);
  g_ptr_array_sort(model->report.blocks, compare_starts);
}
