#include "record/jobs/ledger.h"

struct Ledger {
  Observed *process;
  uint32_t pool;
  uint64_t start_ns;
  uint64_t end_ns;
  Histogram depth;
  uint64_t busy_ns;
  uint32_t max_busy;
  GHashTable *kinds; // interned name -> KindTally
};

static void free_tally(void *pointer) {
  KindTally *tally = pointer;
  histogram_clear(&tally->wait_ns);
  histogram_clear(&tally->run_ns);
  g_free(tally);
}

Ledger *ledger_new(Observed *process, const char *kind, uint32_t size, bool sampled, uint64_t start_ns) {
  Ledger *ledger = g_new0(Ledger, 1);
  ledger->process = process;
  ledger->pool = observed_new_pool_id(process);
  ledger->start_ns = ledger->end_ns = MAX(start_ns, process->run_start_ns);
  ledger->kinds = g_hash_table_new_full(NULL, NULL, NULL, free_tally);
  PoolRecord pool = {
      .id = ledger->pool, .process = observed_id(process), .kind = kind, .size = size, .sampled = sampled};
  observed_send(process, &(Record){.type = RECORD_POOL, .pool = pool});
  return ledger;
}

void ledger_free(Ledger *ledger) {
  observed_forget_pool(ledger->process, ledger->pool);
  histogram_clear(&ledger->depth);
  g_hash_table_unref(ledger->kinds);
  g_free(ledger);
}

uint32_t ledger_pool_id(const Ledger *ledger) {
  return ledger->pool;
}

KindTally *ledger_kind(Ledger *ledger, const char *kind) {
  KindTally *tally = g_hash_table_lookup(ledger->kinds, kind);
  if (!tally) {
    tally = g_new0(KindTally, 1);
    g_hash_table_insert(ledger->kinds, (void *)kind, tally);
  }
  return tally;
}

void ledger_extend(Ledger *ledger, uint64_t until_ns, uint64_t depth, uint32_t busy) {
  if (until_ns <= ledger->end_ns)
    return;
  histogram_add(&ledger->depth, depth, until_ns - ledger->end_ns);
  ledger->busy_ns += busy * (until_ns - ledger->end_ns);
  ledger->max_busy = MAX(ledger->max_busy, busy);
  ledger->end_ns = until_ns;
}

void ledger_extend_varied(Ledger *ledger, uint64_t until_ns, const Distribution *depth, uint64_t busy_ns,
                          uint32_t max_busy) {
  histogram_add_distribution(&ledger->depth, depth, 1);
  ledger->busy_ns += busy_ns;
  ledger->max_busy = MAX(ledger->max_busy, max_busy);
  ledger->end_ns = MAX(ledger->end_ns, until_ns);
}

// The result borrows the tallies' buckets.
static GArray *list_kinds(const Ledger *ledger) {
  GArray *kinds = g_array_new(false, false, sizeof(JobsOfKind));
  GHashTableIter each;
  void *name, *value;
  for (g_hash_table_iter_init(&each, ledger->kinds); g_hash_table_iter_next(&each, &name, &value);) {
    const KindTally *tally = value;
    JobsOfKind kind = {.kind = name,
                       .jobs = tally->jobs,
                       .cancelled = tally->cancelled,
                       .wait_ns = histogram_distribution(&tally->wait_ns),
                       .run_ns = histogram_distribution(&tally->run_ns)};
    g_array_append_val(kinds, kind);
  }
  return kinds;
}

void ledger_send(Ledger *ledger, uint64_t unfinished, bool is_last) {
  g_autoptr(GArray) kinds = list_kinds(ledger);
  if (!kinds->len && !ledger->max_busy && !ledger->depth.max && !is_last)
    return;
  JobsRecord jobs = {.pool = ledger->pool,
                     .start_ns = ledger->start_ns - ledger->process->run_start_ns,
                     .end_ns = ledger->end_ns - ledger->process->run_start_ns,
                     .depth = histogram_distribution(&ledger->depth),
                     .busy_ns = ledger->busy_ns,
                     .max_busy = ledger->max_busy,
                     .unfinished = unfinished,
                     .kinds = (const JobsOfKind *)kinds->data,
                     .kind_count = kinds->len};
  observed_send(ledger->process, &(Record){.type = RECORD_JOBS, .jobs = jobs});
  histogram_clear(&ledger->depth);
  g_hash_table_remove_all(ledger->kinds);
  *ledger = (Ledger){.process = ledger->process,
                     .pool = ledger->pool,
                     .start_ns = ledger->end_ns,
                     .end_ns = ledger->end_ns,
                     .kinds = ledger->kinds};
}
