// Whatever the pool's shared memory holds, the recorder survives it and sends only records that make sense.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/units.h"
#include "preload/pool/shared.h"
#include "record/pool/observer.h"

enum { ROUNDS = 40, FLUSHES = 6, CHANGES = 300, NEAR = 8 };
static const uint64_t START_NS = 1000 * NS_PER_S;

static struct {
  uint64_t counts[RECORD_TYPE_COUNT];
  uint64_t holders;
  const Stack *last_waiter;
  uint64_t jobs_end_ns;
} sent;

static void check_distribution(const Distribution *distribution) {
  for (uint32_t i = 0; i < distribution->bucket_count; i++) {
    assert_in_range(distribution->buckets[i].bucket, i ? distribution->buckets[i - 1].bucket + 1 : 0, BUCKET_COUNT - 1);
    assert_true(bucket_floor(distribution->buckets[i].bucket) <= distribution->max);
  }
}

static void check_jobs(const JobsRecord *jobs) {
  assert_true(!sent.jobs_end_ns || jobs->start_ns == sent.jobs_end_ns);
  assert_in_range(jobs->end_ns, jobs->start_ns, FLUSHES * NS_PER_S);
  sent.jobs_end_ns = jobs->end_ns;
  check_distribution(&jobs->depth);
  for (uint32_t i = 0; i < jobs->kind_count; i++) {
    assert_true(g_utf8_validate(jobs->kinds[i].kind, -1, NULL));
    check_distribution(&jobs->kinds[i].wait_ns);
    check_distribution(&jobs->kinds[i].run_ns);
  }
}

static void check_starvation(const StarvationRecord *starvation) {
  assert_in_range(starvation->start_ns, 0, (FLUSHES + 1) * NS_PER_S);
  assert_in_range(starvation->duration_ns, 0, (FLUSHES + 1) * NS_PER_S);
  assert_true(starvation->computing <= 1 + 1e-9);
  assert_true(starvation->waiter_count || starvation->state == BLOCK_WITHDRAWN);
  for (uint32_t i = 0; i < starvation->waiter_count; i++)
    assert_in_range(starvation->waiters[i].longest_ns, 0, (FLUSHES + 1) * NS_PER_S);
  sent.last_waiter = starvation->waiter_count ? starvation->waiters[0].submitter : NULL;
  sent.holders += starvation->holder_count;
}

// The linker puts these in the place of the recorder's own (mk/pool.mk).
void __wrap_observed_forget_pool(G_GNUC_UNUSED Observed *process, G_GNUC_UNUSED uint32_t id) {}

void __wrap_observed_send(G_GNUC_UNUSED Observed *process, const Record *record) {
  sent.counts[record->type]++;
  if (record->type == RECORD_POOL)
    assert_in_range(record->pool.size, 1, MAX_WORKERS);
  if (record->type == RECORD_JOBS)
    check_jobs(&record->jobs);
  if (record->type == RECORD_STARVATION)
    check_starvation(&record->starvation);
}

void __wrap_observed_gap(G_GNUC_UNUSED Observed *process, GapKind kind, const char *what, const char *why,
                         const char *remedy) {
  assert_true(kind == GAP_POOL && what && why && remedy);
  sent.counts[RECORD_GAP]++;
}

uint32_t __wrap_observed_id(G_GNUC_UNUSED Observed *process) {
  return 0;
}

// Plain noise would be refused at the first check, so most values are times of the run, or small.
static uint64_t likely_value(GRand *random) {
  switch (g_rand_int_range(random, 0, 8)) {
  case 0:
    return (uint64_t)g_rand_int(random) << 32 | g_rand_int(random);
  case 1:
    return UINT64_MAX - g_rand_int_range(random, 0, NEAR);
  case 2:
  case 3:
    return (uint64_t)g_rand_int_range(random, 0, NEAR) << 32 | g_rand_int_range(random, 0, NEAR);
  case 4:
    return g_rand_int_range(random, 0, 2 * KIND_COUNT);
  default:
    return START_NS + (uint64_t)g_rand_double_range(random, 0, FLUSHES * NS_PER_S);
  }
}

static void damage(SharedPool *shared, GRand *random) {
  const struct {
    void *start;
    size_t size;
  } places[] = {
      {shared, offsetof(SharedPool, depth_ns)},
      {(void *)shared->depth_ns, sizeof shared->depth_ns},
      {(void *)&shared->spells_written, offsetof(SharedPool, kind_keys[NEAR]) - offsetof(SharedPool, spells_written)},
      {shared->workers, NEAR * sizeof(SharedWorker)},
      {shared->spells, NEAR * sizeof(Spell)},
      {&shared->lanes[LANE_ORDINARY], NEAR * sizeof(Batch)},
      {&shared->lanes[LANE_LOOKUPS], NEAR * sizeof(Batch)},
      {shared->kinds, 2 * sizeof(SharedKind)},
      {shared, sizeof *shared}};
  for (int i = 0; i < CHANGES; i++) {
    int place = g_rand_int_range(random, 0, G_N_ELEMENTS(places));
    ((uint64_t *)places[place].start)[g_rand_int(random) % (places[place].size / sizeof(uint64_t))] =
        likely_value(random);
  }
  Spell *spell = &shared->spells[g_rand_int_range(random, 0, NEAR)];
  spell->type = g_rand_int_range(random, 0, SPELL_TYPE_COUNT + 1);
  spell->jobs = g_rand_int(random);
  if (g_rand_int_range(random, 0, 8))
    shared->troubles = 0; // some troubles end the reading
}

static void observe_damage(Observed *process, GRand *random, const Stack *stack) {
  g_autofree SharedPool *shared = g_new0(SharedPool, 1);
  void *state = LIBUV_OBSERVER.start(process);
  LIBUV_OBSERVER.take_memory(state, shared, sizeof *shared);
  sent.jobs_end_ns = 0;
  for (int i = 1; i <= FLUSHES; i++) {
    damage(shared, random);
    LIBUV_OBSERVER.take_submitter(state, likely_value(random), stack);
    LIBUV_OBSERVER.flush(state, START_NS + i * NS_PER_S, i == FLUSHES);
  }
  LIBUV_OBSERVER.stop(state);
}

static Observed this_process(void) {
  return (Observed){.target = target_open(getpid()), .run_start_ns = START_NS, .threshold_ns = 20 * NS_PER_MS};
}

static const Stack *new_stack(void) {
  const Frame *frame = frame_intern(&(Frame){.function = "submit"});
  return stack_intern(&frame, 1);
}

static void survives_random_damage(G_GNUC_UNUSED void **state) {
  const char *seconds = getenv("LOOPSPY_FUZZ_SECONDS");
  int64_t end_us = g_get_monotonic_time() + (seconds ? strtol(seconds, NULL, 10) : 0) * G_USEC_PER_SEC;
  g_autoptr(GRand) random = g_rand_new_with_seed(1);
  Observed process = this_process();
  const Stack *stack = new_stack();
  for (unsigned round = 0; round < ROUNDS || g_get_monotonic_time() < end_us; round++)
    observe_damage(&process, random, stack);
  assert_true(sent.counts[RECORD_JOBS] && sent.counts[RECORD_STARVATION] && sent.counts[RECORD_GAP] && sent.holders);
  stack_unref(stack);
  target_unref(process.target);
}

static void refuses_memory_that_is_too_small(G_GNUC_UNUSED void **state) {
  Observed process = this_process();
  uint32_t troubles = UINT32_MAX;
  uint64_t gaps = sent.counts[RECORD_GAP];
  void *pool = LIBUV_OBSERVER.start(&process);
  LIBUV_OBSERVER.take_memory(pool, &troubles, sizeof troubles);
  LIBUV_OBSERVER.flush(pool, START_NS, true);
  LIBUV_OBSERVER.stop(pool);
  assert_int_equal(sent.counts[RECORD_GAP], gaps);
  target_unref(process.target);
}

static void has_forgotten_submitters_sampled_again(G_GNUC_UNUSED void **state) {
  Observed process = this_process();
  g_autofree SharedPool *shared = g_new0(SharedPool, 1);
  const Stack *stack = new_stack();
  void *pool = LIBUV_OBSERVER.start(&process);
  LIBUV_OBSERVER.take_memory(pool, shared, sizeof *shared);
  shared->sampled[1] = 1;
  for (uint32_t signature = 1; signature <= SIGNATURE_COUNT + 1; signature++) {
    assert_int_equal(shared->sampled[1], 1);
    LIBUV_OBSERVER.take_submitter(pool, signature, stack);
  }
  assert_int_equal(shared->sampled[1], NO_SIGNATURE);
  LIBUV_OBSERVER.stop(pool);
  stack_unref(stack);
  target_unref(process.target);
}

static void check_submitter_is_named(bool comes_early) {
  Observed process = this_process();
  g_autofree SharedPool *shared = g_new0(SharedPool, 1);
  const Stack *stack = new_stack();
  shared->kind_count = 2;
  shared->sampled[1] = 1;
  shared->spells[0] = (Spell){START_NS, START_NS + NS_PER_S, .jobs = 1, .signature = 1, .kind = 1, .type = SPELL_WAIT};
  shared->spells_written = 1;
  shared->spells_sealed = 1;
  sent.jobs_end_ns = 0;
  void *pool = LIBUV_OBSERVER.start(&process);
  if (comes_early)
    LIBUV_OBSERVER.take_submitter(pool, 1, stack);
  LIBUV_OBSERVER.take_memory(pool, shared, sizeof *shared);
  LIBUV_OBSERVER.flush(pool, START_NS + 2 * NS_PER_S, false);
  if (!comes_early)
    LIBUV_OBSERVER.take_submitter(pool, 1, stack);
  LIBUV_OBSERVER.flush(pool, START_NS + 3 * NS_PER_S, true);
  assert_ptr_equal(sent.last_waiter, stack);
  LIBUV_OBSERVER.stop(pool);
  stack_unref(stack);
  target_unref(process.target);
}

static void names_a_submitter_that_comes_early_or_late(G_GNUC_UNUSED void **state) {
  check_submitter_is_named(true);
  check_submitter_is_named(false);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(survives_random_damage), cmocka_unit_test(names_a_submitter_that_comes_early_or_late),
      cmocka_unit_test(refuses_memory_that_is_too_small), cmocka_unit_test(has_forgotten_submitters_sampled_again)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
