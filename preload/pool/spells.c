#include "preload/pool/spells.h"

#include "common/units.h"
#include "preload/thread.h"

static const uint64_t LONGEST_SLICE_NS = 10 * NS_PER_MS;
// Past the first limit, a slice no longer tells submitters apart.
enum { MOST_SIGNED_SPELLS = 64, MOST_OPEN_SPELLS = MOST_SIGNED_SPELLS + KIND_COUNT * SPELL_TYPE_COUNT };

static void seal_if_due(SharedPool *pool, uint64_t *slice_start_ns, uint64_t now_ns) {
  uint64_t age_ns = now_ns - *slice_start_ns;
  bool is_due = age_ns >= LONGEST_SLICE_NS || age_ns >= settings.session.threshold_ns;
  if (is_due && pool->spells_written - pool->spells_read <= SPELL_COUNT - MOST_OPEN_SPELLS) {
    PUBLISH(pool->spells_sealed, pool->spells_written);
    *slice_start_ns = now_ns;
  }
}

static Spell *find_open(SharedPool *pool, const Spell *job) {
  for (uint32_t i = pool->spells_sealed, end = pool->spells_written; i != end; i++) {
    Spell *spell = &pool->spells[i % SPELL_COUNT];
    if (spell->signature == job->signature && spell->kind == job->kind && spell->type == job->type)
      return spell;
  }
  return NULL;
}

static void absorb(Spell *spell, const Spell *job) {
  spell->from_ns = job->from_ns < spell->from_ns ? job->from_ns : spell->from_ns;
  spell->to_ns = job->to_ns;
  spell->total_ns += job->total_ns;
  spell->longest_ns = job->longest_ns > spell->longest_ns ? job->longest_ns : spell->longest_ns;
  spell->gauged_ns += job->gauged_ns;
  spell->computing_ns += job->computing_ns;
  spell->jobs++;
}

void spells_add(SharedPool *pool, uint64_t *slice_start_ns, Spell job) {
  job.jobs = 1;
  job.total_ns = job.longest_ns = job.to_ns - job.from_ns;
  seal_if_due(pool, slice_start_ns, job.to_ns);
  uint32_t written = pool->spells_written;
  Spell *open = find_open(pool, &job);
  if (!open && written - pool->spells_sealed >= MOST_SIGNED_SPELLS) {
    job.signature = NO_SIGNATURE;
    open = find_open(pool, &job);
  }
  if (open) {
    absorb(open, &job);
  } else {
    pool->spells[written % SPELL_COUNT] = job;
    PUBLISH(pool->spells_written, written + 1);
  }
}
