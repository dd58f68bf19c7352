#include "model/gate_workers.h"

#include "recording/shapes.h"
#include "recording/times.h"

// The tables are of the current run, by id.
struct Workers {
  Matcher *matcher;
  const Sink *next;
  GHashTable *runners; // the processes that runner_uses_workers
  GHashTable *loops;   // the last Record of each
  GHashTable *test_loops;
  uint64_t threshold_ns;
};

Workers *workers_new(Matcher *matcher, const Sink *next) {
  Workers workers = {matcher,
                     next,
                     g_hash_table_new(NULL, NULL),
                     g_hash_table_new_full(NULL, NULL, NULL, record_free),
                     g_hash_table_new(NULL, NULL),
                     0};
  return g_memdup2(&workers, sizeof workers);
}

void workers_free(Workers *workers) {
  g_hash_table_unref(workers->runners);
  g_hash_table_unref(workers->loops);
  g_hash_table_unref(workers->test_loops);
  g_free(workers);
}

static void pass_on_loop(const Workers *workers, Record record) {
  if (record.loop.role == ROLE_WORKER && g_hash_table_contains(workers->test_loops, GUINT_TO_POINTER(record.loop.id)))
    record.loop.role = ROLE_MAIN;
  workers->next->take(workers->next->context, &record);
}

void workers_pass_on(Workers *workers, const Record *record) {
  if (record->type == RECORD_LOOP) {
    g_hash_table_insert(workers->loops, GUINT_TO_POINTER(record->loop.id), record_copy(record));
    pass_on_loop(workers, *record);
    return;
  }
  if (record->type == RECORD_RUN) {
    workers->threshold_ns = record->run.threshold_ns;
    g_hash_table_remove_all(workers->runners);
    g_hash_table_remove_all(workers->loops);
    g_hash_table_remove_all(workers->test_loops);
  } else if (record->type == RECORD_PROCESS && runner_uses_workers(record->process.name)) {
    g_hash_table_add(workers->runners, GUINT_TO_POINTER(record->process.id));
  }
  workers->next->take(workers->next->context, record);
}

// A test that has awaited shows nothing of its runner, so under a runner that uses workers, doubt counts as a test.
static bool may_be_a_test(const Workers *workers, const BlockRecord *block, uint32_t process) {
  bool handles_message = false;
  for (uint32_t i = 0; i < block->sample_count; i++) {
    if (matcher_match(workers->matcher, &block->samples[i])->runner)
      return true;
    handles_message |= stack_handles_message(block->samples[i].stack);
  }
  TimeSplit time = block_time(block);
  return block->stage == STAGE_RUNNING && !handles_message && time_own_ns(&time) >= workers->threshold_ns &&
         g_hash_table_contains(workers->runners, GUINT_TO_POINTER(process));
}

void workers_see_block(Workers *workers, const BlockRecord *block) {
  void *id = GUINT_TO_POINTER(block->loop);
  const Record *loop = g_hash_table_lookup(workers->loops, id);
  if (!loop || g_hash_table_contains(workers->test_loops, id) || !may_be_a_test(workers, block, loop->loop.process))
    return;
  g_hash_table_add(workers->test_loops, id);
  pass_on_loop(workers, *loop);
}
