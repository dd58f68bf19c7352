#include "record/pool/observer.h"

#include "record/pool/spells.h"
#include "record/pool/starvations.h"
#include "record/pool/sums.h"

static const char REPORT_IT[] = "Report it to loopspy's maintainers, with libuv's version and how it was built.";
static const struct {
  const char *what;
  const char *why;
  const char *remedy;
} GAPS[TROUBLE_COUNT] = {
    [TROUBLE_NOT_FOUND] = {"pool not found", "libuv started its thread pool, but its layout is not one that is known",
                           REPORT_IT},
    [TROUBLE_EARLY] = {"pool not found", "libuv started its thread pool before loopspy's library was initialised",
                       "Submit the first job from main, and not from a library's constructor."},
    [TROUBLE_LOST] = {"the later jobs of libuv's thread pool",
                      "a job did not behave as libuv's do, so the pool was followed no further", REPORT_IT},
    [TROUBLE_SECOND_POOL] = {"a second thread pool",
                             "the process has two copies of libuv, and only the first is followed",
                             "Link both users against one shared libuv."},
    [TROUBLE_IO_URING] = {"file operations that bypass libuv's thread pool", "libuv hands them to io_uring instead",
                          "Set UV_USE_IO_URING=0 to have them go through the pool."},
};

typedef struct {
  Observed *process;
  SharedPool *shared; // NULL until the process has a pool
  uint32_t told_troubles;
  KindNames kinds;
  Submitters *submitters;
  SpellReader spells;
  Ledger *ledger; // these three are NULL until the pool has had a job
  Sums *sums;
  Starvations *starvations;
} Libuv;

static void *start(Observed *process) {
  Libuv *pool = g_new0(Libuv, 1);
  pool->process = process;
  pool->submitters = submitters_new();
  return pool;
}

static void take_memory(void *state, void *memory, size_t size) {
  Libuv *pool = state;
  if (pool->shared || size < sizeof(SharedPool))
    return;
  pool->shared = memory;
  submitters_attach(pool->submitters, pool->shared);
  spell_reader_init(&pool->spells, pool->process, pool->shared);
}

static void take_submitter(void *state, uint64_t tag, const Stack *stack) {
  Libuv *pool = state;
  submitters_add(pool->submitters, (uint32_t)tag, stack);
}

static uint64_t look(void *state, G_GNUC_UNUSED uint64_t now_ns) {
  Libuv *pool = state;
  if (pool->shared)
    kind_names_update(&pool->kinds, pool->shared, pool->process->target);
  return UINT64_MAX;
}

static void tell_troubles(Libuv *pool) {
  uint32_t troubles = pool->shared->troubles & ~pool->told_troubles;
  pool->told_troubles |= troubles;
  for (Trouble trouble = 0; trouble < TROUBLE_COUNT; trouble++)
    if (troubles >> trouble & 1)
      observed_gap(pool->process, GAP_POOL, GAPS[trouble].what, GAPS[trouble].why, GAPS[trouble].remedy);
}

static void begin(Libuv *pool, uint64_t now_ns) {
  uint32_t size = pool->shared->size;
  uint64_t found_ns = pool->shared->found_ns;
  pool->ledger = ledger_new(pool->process, "libuv", CLAMP(size, 1, MAX_WORKERS), false, MIN(found_ns, now_ns));
  pool->sums = sums_new();
  pool->starvations = starvations_new(pool->process, ledger_pool_id(pool->ledger), &pool->kinds, pool->submitters);
}

static void count_waits_cut_off(Libuv *pool, const GArray *queued) {
  for (guint i = 0; i < queued->len; i++) {
    const Spell *wait = &g_array_index(queued, Spell, i);
    histogram_add(&ledger_kind(pool->ledger, kind_names_get(&pool->kinds, wait->kind))->wait_ns, wait->longest_ns,
                  wait->jobs);
  }
}

static void send_figures(Libuv *pool, uint64_t now_ns, bool is_end) {
  g_autoptr(GArray) sealed = g_array_new(false, false, sizeof(Spell));
  g_autoptr(GArray) growing = g_array_new(false, false, sizeof(Spell));
  g_autoptr(GArray) queued = g_array_new(false, false, sizeof(Spell));
  sums_read(pool->sums, pool->shared, &pool->kinds, pool->ledger, now_ns);
  // In this order, a job that moves on meanwhile is missed until the next flush, and is never counted twice.
  spells_read_sealed(&pool->spells, now_ns, sealed);
  spells_read_growing(&pool->spells, now_ns, growing);
  spells_read_queued(&pool->spells, now_ns, queued);
  if (is_end)
    count_waits_cut_off(pool, queued);
  ledger_send(pool->ledger, sums_unfinished(pool->shared), is_end);
  starvations_update(pool->starvations, &(SpellReading){sealed, growing, queued, now_ns, is_end});
}

static void flush(void *state, uint64_t now_ns, bool is_end) {
  Libuv *pool = state;
  if (!pool->shared)
    return;
  look(pool, now_ns);
  tell_troubles(pool);
  bool has_had_a_job = pool->kinds.count > KIND_OTHER + 1;
  if (!pool->ledger && has_had_a_job)
    begin(pool, now_ns);
  // Once the library has given up, the jobs that it last saw would seem to wait for ever.
  if (pool->ledger && !(pool->told_troubles >> TROUBLE_LOST & 1))
    send_figures(pool, now_ns, is_end);
}

static void stop(void *state) {
  Libuv *pool = state;
  g_clear_pointer(&pool->starvations, starvations_free);
  g_clear_pointer(&pool->sums, sums_free);
  g_clear_pointer(&pool->ledger, ledger_free);
  g_clear_pointer(&pool->submitters, submitters_free);
  spell_reader_clear(&pool->spells);
  g_free(pool);
}

const Observer LIBUV_OBSERVER = {start, take_memory, take_submitter, look, flush, stop};
