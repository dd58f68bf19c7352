#include "model/gate_sieve.h"

#include "model/gate_matcher.h"
#include "model/gate_remainder.h"
#include "model/gate_runners.h"

// Samples that show nobody's code go with those that make up this much of a block.
static const double LEADING_SHARE = 0.75;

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
  Taker *takers;
  uint64_t threshold_ns;
  // Of the current run, by id.
  GHashTable *loop_processes;
  GHashTable *test_processes;
  GHashTable *growing; // the time that each taker has taken from the block so far
};

Sieve *sieve_new(const Scope *scope, const GArray *rules) {
  Sieve sieve = {.scope = scope,
                 .rules = rules,
                 .matcher = matcher_new(rules),
                 .takers = g_new0(Taker, rules->len + 1),
                 .loop_processes = g_hash_table_new(NULL, NULL),
                 .test_processes = g_hash_table_new(NULL, NULL),
                 .growing = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
  return g_memdup2(&sieve, sizeof sieve);
}

void sieve_free(Sieve *sieve) {
  matcher_free(sieve->matcher);
  g_free(sieve->takers);
  g_hash_table_unref(sieve->loop_processes);
  g_hash_table_unref(sieve->test_processes);
  g_hash_table_unref(sieve->growing);
  g_free(sieve);
}

static void count_taken(Sieve *sieve, const uint64_t *taken_ns) {
  for (guint i = 0; i <= sieve->rules->len; i++)
    if (taken_ns[i])
      removal_add(&sieve->takers[i].removal, 1, taken_ns[i], taken_ns[i]);
}

static gboolean count_cut_off(void *id G_GNUC_UNUSED, void *taken_ns, void *sieve) {
  count_taken(sieve, taken_ns);
  return true;
}

void sieve_finish(Sieve *sieve) {
  g_hash_table_foreach_remove(sieve->growing, count_cut_off, sieve);
  g_hash_table_remove_all(sieve->loop_processes);
  g_hash_table_remove_all(sieve->test_processes);
}

// Sets the flag of each sample that the taker would take. Returns whether there is one.
static bool flag_samples(Sieve *sieve, const BlockRecord *block, guint taker, bool *flags) {
  const AllowRule *rule = taker < sieve->rules->len ? &g_array_index(sieve->rules, AllowRule, taker) : NULL;
  uint64_t flagged_ns = 0, compared_ns = 0;
  bool has_flag = false;
  for (uint32_t i = 0; i < block->sample_count; i++) {
    const Sample *sample = &block->samples[i];
    const Matches *matches = matcher_match(sieve->matcher, sample);
    flags[i] = rule ? matches->rules[taker] && rule_matches_cause(rule, sample, block) : matches->is_runner_work;
    has_flag |= flags[i];
    flagged_ns += flags[i] ? sample->weight_ns : 0;
    compared_ns += flags[i] || sample->cause != CAUSE_GC ? sample->weight_ns : 0;
  }
  if (has_flag && (double)flagged_ns >= LEADING_SHARE * (double)compared_ns)
    for (uint32_t i = 0; i < block->sample_count; i++)
      flags[i] |= matcher_match(sieve->matcher, &block->samples[i])->is_blind;
  return has_flag;
}

static bool runs_tests(Sieve *sieve, const BlockRecord *block) {
  void *process = g_hash_table_lookup(sieve->loop_processes, GUINT_TO_POINTER(block->loop));
  for (uint32_t i = 0; i < block->sample_count && !g_hash_table_contains(sieve->test_processes, process); i++)
    if (matcher_match(sieve->matcher, &block->samples[i])->shows_runner)
      g_hash_table_add(sieve->test_processes, process);
  return g_hash_table_contains(sieve->test_processes, process);
}

static uint64_t flagged_time_ns(const Sieve *sieve, const Remainder *remainder, const bool *flags) {
  TimeSplit time = remainder_time_of(remainder, flags);
  return scope_time_ns(sieve->scope, &time);
}

static void apply_rules(Sieve *sieve, const BlockRecord *whole, Remainder *remainder, bool *flags, uint64_t *taken_ns) {
  for (guint i = 0; i < sieve->rules->len; i++) {
    Taker *taker = &sieve->takers[i];
    taker->has_matched = taker->has_matched || flag_samples(sieve, whole, i, flags);
    if (!flag_samples(sieve, &remainder->block, i, flags))
      continue;
    uint64_t time_ns = flagged_time_ns(sieve, remainder, flags);
    if (rule_admits(&g_array_index(sieve->rules, AllowRule, i), time_ns)) {
      taken_ns[i] = time_ns;
      remainder_remove(remainder, flags);
    }
  }
}

static void pass_on(const Sieve *sieve, const BlockRecord *block) {
  sieve->next.take(sieve->next.context, &(Record){RECORD_BLOCK, .block = *block});
}

static void sift_block(Sieve *sieve, const BlockRecord *block, bool has_runner) {
  g_auto(Remainder) remainder = {0};
  remainder_init(&remainder, block);
  g_autofree bool *flags = g_new(bool, block->sample_count);
  g_autofree uint64_t *taken_ns = g_new0(uint64_t, sieve->rules->len + 1);
  if (has_runner && flag_samples(sieve, block, sieve->rules->len, flags)) {
    taken_ns[sieve->rules->len] = flagged_time_ns(sieve, &remainder, flags);
    remainder_remove(&remainder, flags);
  }
  apply_rules(sieve, block, &remainder, flags, taken_ns);
  bool is_gone = !remainder.block.sample_count || remainder.block.duration_ns < sieve->threshold_ns;
  // The blocks that were shed with this one have no samples to take out: they go with it or stay whole.
  if (remainder.block.sample_count == block->sample_count || (block->shed && !is_gone)) {
    pass_on(sieve, block);
    return;
  }
  remainder.block.state = is_gone ? BLOCK_WITHDRAWN : block->state;
  pass_on(sieve, &remainder.block);
  if (block->state == BLOCK_GROWING)
    g_hash_table_insert(sieve->growing, GSIZE_TO_POINTER(block->id), g_steal_pointer(&taken_ns));
  else
    count_taken(sieve, taken_ns);
}

static void take_block(Sieve *sieve, const BlockRecord *block) {
  g_hash_table_remove(sieve->growing, GSIZE_TO_POINTER(block->id));
  bool has_runner = !sieve->scope->include_startup && runs_tests(sieve, block) && block->stage == STAGE_RUNNING;
  if (block->state != BLOCK_WITHDRAWN && (has_runner || sieve->rules->len))
    sift_block(sieve, block, has_runner);
  else
    pass_on(sieve, block);
}

static void take(void *context, const Record *record) {
  Sieve *sieve = context;
  if (record->type == RECORD_BLOCK) {
    take_block(sieve, &record->block);
    return;
  }
  if (record->type == RECORD_RUN) {
    sieve_finish(sieve);
    sieve->threshold_ns = record->run.threshold_ns;
  } else if (record->type == RECORD_PROCESS && runner_is_named(record->process.name)) {
    g_hash_table_add(sieve->test_processes, GUINT_TO_POINTER(record->process.id));
  } else if (record->type == RECORD_LOOP) {
    g_hash_table_insert(sieve->loop_processes, GUINT_TO_POINTER(record->loop.id),
                        GUINT_TO_POINTER(record->loop.process));
  }
  sieve->next.take(sieve->next.context, record);
}

Sink sieve_sink(Sieve *sieve, Sink next) {
  sieve->next = next;
  return (Sink){take, sieve};
}

Removal sieve_runner_work(const Sieve *sieve) {
  return sieve->takers[sieve->rules->len].removal;
}

Removal sieve_accepted(const Sieve *sieve, guint rule) {
  return sieve->takers[rule].removal;
}

bool sieve_rule_matched(const Sieve *sieve, guint rule) {
  return sieve->takers[rule].has_matched;
}
