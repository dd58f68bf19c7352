#include "model/gate_sieve.h"

#include "model/ballots.h"
#include "model/gate_matcher.h"
#include "model/gate_remainder.h"
#include "model/gate_tests.h"
#include "model/gate_workers.h"
#include "recording/shapes.h"

// Samples that show nobody's code go with those that make up this much of a block.
static const double LEADING_SHARE = 0.75;
enum { LAST_SAMPLES = 4 };

// What can take time out of a block: each rule, by its index, and after them the test runner.
typedef struct {
  Removal removal;
  bool has_matched;
} Taker;

struct Sieve {
  const Scope *scope;
  const GArray *rules;
  Sink next;
  Matcher *matcher;
  Workers *workers;
  Taker *takers;
  uint64_t threshold_ns;
  uint64_t runner_step_ns;
  Removal divided;
  // Of the current run, by id.
  GHashTable *loop_processes;
  GHashTable *test_processes; // the Runner of each
  GHashTable *growing;        // the last Record of each block that has not ended
};

Sieve *sieve_new(const Scope *scope, const GArray *rules) {
  Sieve sieve = {.scope = scope,
                 .rules = rules,
                 .matcher = matcher_new(rules),
                 .takers = g_new0(Taker, rules->len + 1),
                 .loop_processes = g_hash_table_new(NULL, NULL),
                 .test_processes = g_hash_table_new(NULL, NULL),
                 .growing = g_hash_table_new_full(NULL, NULL, NULL, record_free)};
  Sieve *made = g_memdup2(&sieve, sizeof sieve);
  made->workers = workers_new(made->matcher, &made->next);
  return made;
}

void sieve_free(Sieve *sieve) {
  workers_free(sieve->workers);
  matcher_free(sieve->matcher);
  g_free(sieve->takers);
  g_hash_table_unref(sieve->loop_processes);
  g_hash_table_unref(sieve->test_processes);
  g_hash_table_unref(sieve->growing);
  g_free(sieve);
}

static void unflag_long_callees(Sieve *sieve, const Remainder *remainder, guint rule, bool *flags) {
  uint64_t ceiling_ns = g_array_index(sieve->rules, AllowRule, rule).callee_ceiling_ns;
  g_autofree Ballot *callees = g_new(Ballot, remainder->block.sample_count + 1);
  uint32_t count = 0;
  for (uint32_t i = 0; i < remainder->block.sample_count; i++) {
    uint64_t callee = flags[i] ? matcher_match(sieve->matcher, &remainder->samples[i])->rules[rule].callee : 0;
    if (callee)
      callees[count++] = (Ballot){callee, scope_time_ns(sieve->scope, &remainder->times[i]), i};
  }
  ballots_sort(callees, count);
  for (uint32_t first = 0, end = 0; first < count; first = end) {
    uint64_t time_ns = 0;
    for (; end < count && callees[end].key == callees[first].key; end++)
      time_ns += callees[end].weight;
    for (uint32_t i = first; i < end; i++)
      flags[callees[i].voter] = time_ns <= ceiling_ns;
  }
}

// A sample that names a wait or an operation is a fault of its own, which no rule for another accepts.
static bool flag_blind_samples(Sieve *sieve, const BlockRecord *block, bool is_for_rule, bool *flags) {
  uint64_t flagged_ns = 0, compared_ns = 0;
  bool has_flag = false;
  for (uint32_t i = 0; i < block->sample_count; i++) {
    const Sample *sample = &block->samples[i];
    has_flag |= flags[i];
    flagged_ns += flags[i] ? sample->weight_ns : 0;
    compared_ns += flags[i] || sample->cause != CAUSE_GC ? sample->weight_ns : 0;
  }
  if (!has_flag || (double)flagged_ns < LEADING_SHARE * (double)compared_ns)
    return has_flag;
  for (uint32_t i = 0; i < block->sample_count; i++) {
    const Sample *sample = &block->samples[i];
    bool is_named = sample->cause != CAUSE_GC && (sample->operation || (sample->call && sample_is_waiting(sample)));
    flags[i] |= matcher_match(sieve->matcher, sample)->is_blind && !(is_for_rule && is_named);
  }
  return true;
}

// Sets the flag of each sample that the taker would take. Returns whether there is one.
static bool flag_samples(Sieve *sieve, const Remainder *remainder, guint taker, bool *flags) {
  const BlockRecord *block = &remainder->block;
  const AllowRule *rule = taker < sieve->rules->len ? &g_array_index(sieve->rules, AllowRule, taker) : NULL;
  for (uint32_t i = 0; i < block->sample_count; i++) {
    const Sample *sample = &block->samples[i];
    const Matches *matches = matcher_match(sieve->matcher, sample);
    flags[i] =
        rule ? matches->rules[taker].matches && rule_matches_cause(rule, sample, block) : matches->errand.is_runners;
  }
  if (rule && rule->callee_ceiling_ns)
    unflag_long_callees(sieve, remainder, taker, flags);
  return flag_blind_samples(sieve, block, rule, flags);
}

static Runner find_runner(Sieve *sieve, const BlockRecord *block) {
  void *process = g_hash_table_lookup(sieve->loop_processes, GUINT_TO_POINTER(block->loop));
  Runner runner = GPOINTER_TO_UINT(g_hash_table_lookup(sieve->test_processes, process));
  for (uint32_t i = 0; i < block->sample_count; i++) {
    Runner shown = matcher_match(sieve->matcher, &block->samples[i])->runner;
    runner = MAX(runner, shown);
  }
  if (runner)
    g_hash_table_insert(sieve->test_processes, process, GUINT_TO_POINTER(runner));
  return runner;
}

static uint64_t flagged_time_ns(const Sieve *sieve, const Remainder *remainder, const bool *flags) {
  TimeSplit time = remainder_time_of(remainder, flags);
  return scope_time_ns(sieve->scope, &time);
}

static void take_flagged(Sieve *sieve, guint taker, Remainder *remainder, const bool *flags) {
  uint64_t time_ns = flagged_time_ns(sieve, remainder, flags);
  removal_add(&sieve->takers[taker].removal, 1, time_ns, time_ns);
  remainder_remove(remainder, flags);
}

static void apply_rules(Sieve *sieve, Remainder *remainder) {
  g_autofree bool *flags = g_new(bool, remainder->block.sample_count);
  for (guint i = 0; i < sieve->rules->len; i++)
    sieve->takers[i].has_matched = sieve->takers[i].has_matched || flag_samples(sieve, remainder, i, flags);
  for (guint i = 0; i < sieve->rules->len; i++)
    if (flag_samples(sieve, remainder, i, flags) &&
        rule_admits(&g_array_index(sieve->rules, AllowRule, i), flagged_time_ns(sieve, remainder, flags)))
      take_flagged(sieve, i, remainder, flags);
}

static void pass_on(const Sieve *sieve, const BlockRecord *block) {
  sieve->next.take(sieve->next.context, &(Record){RECORD_BLOCK, .block = *block});
}

// The blocks that were shed with this one have no samples to take out: they go with it, or stay whole.
static void pass_on_if_block(const Sieve *sieve, const Remainder *remainder) {
  if (remainder->block.duration_ns >= sieve->threshold_ns)
    pass_on(sieve, &remainder->block);
}

static void note_step(Sieve *sieve, const Remainder *whole) {
  uint64_t step_ns = UINT64_MAX;
  for (uint32_t i = whole->block.sample_count, taken = 0; i-- > 0 && taken < LAST_SAMPLES; taken++)
    step_ns = MIN(step_ns, scope_time_ns(sieve->scope, &whole->times[i]) / MAX(whole->samples[i].count, 1));
  sieve->runner_step_ns = MAX(sieve->runner_step_ns, step_ns);
}

static void sift_tests(Sieve *sieve, Runner runner, const Remainder *whole) {
  g_autofree bool *flags = g_new(bool, whole->block.sample_count);
  if (flag_samples(sieve, whole, sieve->rules->len, flags)) {
    uint64_t time_ns = flagged_time_ns(sieve, whole, flags);
    removal_add(&sieve->takers[sieve->rules->len].removal, 1, time_ns, time_ns);
    note_step(sieve, whole);
  }
  uint64_t parts = 0, tests_ns = 0;
  for (uint32_t first = 0, end; first < whole->block.sample_count; first = end) {
    end = whole->block.shed ? whole->block.sample_count : tests_find_end(sieve->matcher, runner, whole, first);
    g_auto(Remainder) test = {0};
    remainder_init_part(&test, whole, first, end);
    remainder_remove(&test, flags + first);
    parts += test.block.duration_ns > 0;
    tests_ns += scope_time_ns(sieve->scope, &test.block.time);
    if (test.block.duration_ns >= sieve->threshold_ns)
      apply_rules(sieve, &test);
    pass_on_if_block(sieve, &test);
  }
  if (runner == RUNNER_UNTIMED && parts > 1 && tests_ns >= sieve->threshold_ns)
    removal_add(&sieve->divided, 1, tests_ns, tests_ns);
}

static void sift(Sieve *sieve, const BlockRecord *block) {
  workers_see_block(sieve->workers, block);
  Runner runner = sieve->scope->include_startup ? RUNNER_NONE : find_runner(sieve, block);
  bool has_tests = runner && block->stage == STAGE_RUNNING;
  if (!block->sample_count || (!has_tests && !sieve->rules->len)) {
    pass_on(sieve, block);
    return;
  }
  g_auto(Remainder) remainder = {0};
  remainder_init(&remainder, block);
  if (has_tests) {
    sift_tests(sieve, runner, &remainder);
  } else {
    apply_rules(sieve, &remainder);
    pass_on_if_block(sieve, &remainder);
  }
}

static gboolean sift_cut_off(void *id G_GNUC_UNUSED, void *record, void *sieve) {
  BlockRecord *block = &((Record *)record)->block;
  block->state = BLOCK_CUT_OFF;
  sift(sieve, block);
  return true;
}

void sieve_finish(Sieve *sieve) {
  g_hash_table_foreach_remove(sieve->growing, sift_cut_off, sieve);
  g_hash_table_remove_all(sieve->loop_processes);
  g_hash_table_remove_all(sieve->test_processes);
}

static void take_block(Sieve *sieve, const Record *record) {
  const BlockRecord *block = &record->block;
  g_hash_table_remove(sieve->growing, GSIZE_TO_POINTER(block->id));
  if (block->state == BLOCK_GROWING)
    g_hash_table_insert(sieve->growing, GSIZE_TO_POINTER(block->id), record_copy(record));
  else if (block->state != BLOCK_WITHDRAWN)
    sift(sieve, block);
}

static void take(void *context, const Record *record) {
  Sieve *sieve = context;
  if (record->type == RECORD_BLOCK) {
    take_block(sieve, record);
    return;
  }
  if (record->type == RECORD_RUN) {
    sieve_finish(sieve);
    sieve->threshold_ns = record->run.threshold_ns;
  } else if (record->type == RECORD_PROCESS && runner_named(record->process.name)) {
    g_hash_table_insert(sieve->test_processes, GUINT_TO_POINTER(record->process.id),
                        GUINT_TO_POINTER(runner_named(record->process.name)));
  } else if (record->type == RECORD_LOOP) {
    g_hash_table_insert(sieve->loop_processes, GUINT_TO_POINTER(record->loop.id),
                        GUINT_TO_POINTER(record->loop.process));
  }
  workers_pass_on(sieve->workers, record);
}

Sink sieve_sink(Sieve *sieve, Sink next) {
  sieve->next = next;
  return (Sink){take, sieve};
}

Removal sieve_runner_work(const Sieve *sieve) {
  return sieve->takers[sieve->rules->len].removal;
}

Removal sieve_divided(const Sieve *sieve) {
  return sieve->divided;
}

uint64_t sieve_runner_step_ns(const Sieve *sieve) {
  return sieve->runner_step_ns;
}

Removal sieve_accepted(const Sieve *sieve, guint rule) {
  return sieve->takers[rule].removal;
}

bool sieve_rule_matched(const Sieve *sieve, guint rule) {
  return sieve->takers[rule].has_matched;
}
