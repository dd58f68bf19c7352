#include "record/pool/starvations.h"

#include "common/units.h"
#include "record/jobs/starvation.h"
#include "recording/order.h"

// A spell is kept for this long beyond the threshold, by when every wait that overlaps it has shown whether it is long.
static const uint64_t SETTLING_NS = 100 * NS_PER_MS;
// A flush reads the present, while the stacks of samples may still be queued behind it.
static const uint64_t SUBMITTER_PATIENCE_NS = 10 * NS_PER_S;

typedef struct {
  Starvation *starvation;
  double gauged_ns; // of its holders' time
  double computing_ns;
  bool was_sent;
} Open;

struct Starvations {
  Observed *process;
  uint32_t pool;
  const KindNames *kinds;
  const Submitters *submitters;
  GArray *open;      // of Open
  GArray *unsettled; // of Spell: sealed, and not yet part of a starvation
  uint64_t closed_until_ns[SPELL_TYPE_COUNT];
};

static void clear_open(void *open) {
  starvation_free(((Open *)open)->starvation);
}

Starvations *starvations_new(Observed *process, uint32_t pool, const KindNames *kinds, const Submitters *submitters) {
  Starvations *all = g_new(Starvations, 1);
  *all = (Starvations){process,
                       pool,
                       kinds,
                       submitters,
                       .open = g_array_new(false, false, sizeof(Open)),
                       .unsettled = g_array_new(false, false, sizeof(Spell))};
  g_array_set_clear_func(all->open, clear_open);
  return all;
}

void starvations_free(Starvations *all) {
  g_array_unref(all->open);
  g_array_unref(all->unsettled);
  g_free(all);
}

static SpellType waits_of(const Starvation *starvation) {
  return starvation->lookups_only ? SPELL_CAPPED_WAIT : SPELL_WAIT;
}

static uint64_t overlap_ns(const Starvation *starvation, const Spell *spell) {
  uint64_t from_ns = MAX(starvation->start_ns, spell->from_ns);
  uint64_t to_ns = MIN(starvation->end_ns, spell->to_ns);
  return to_ns > from_ns ? to_ns - from_ns : 0;
}

// A spell that still grew when its starvation was sent for good is read again.
static bool is_new_wait(const Starvations *all, const Spell *spell) {
  return (spell->type == SPELL_WAIT || spell->type == SPELL_CAPPED_WAIT) &&
         spell->to_ns > all->closed_until_ns[spell->type];
}

static Open *open_for_wait(const Starvations *all, const Spell *wait) {
  for (guint i = 0; i < all->open->len; i++) {
    Open *open = &g_array_index(all->open, Open, i);
    if (waits_of(open->starvation) == wait->type && wait->from_ns <= open->starvation->end_ns &&
        wait->to_ns >= open->starvation->start_ns)
      return open;
  }
  return NULL;
}

static void stretch_over(Starvations *all, const Spell *wait) {
  uint64_t from_ns = MAX(wait->from_ns, all->closed_until_ns[wait->type]);
  Open *open = open_for_wait(all, wait);
  Starvation *starvation = open ? open->starvation : starvation_new(all->process, all->pool, from_ns);
  starvation->lookups_only = wait->type == SPELL_CAPPED_WAIT;
  starvation->start_ns = MIN(starvation->start_ns, from_ns);
  starvation->end_ns = MAX(starvation->end_ns, wait->to_ns);
  if (!open)
    g_array_append_vals(all->open, &(Open){.starvation = starvation}, 1);
}

static int by_start(const void *left, const void *right) {
  return ORDER(((const Spell *)left)->from_ns, ((const Spell *)right)->from_ns);
}

static void find_stretches(Starvations *all, const GArray *recent) {
  g_autoptr(GArray) spells = g_array_copy(all->unsettled);
  g_array_append_vals(spells, recent->data, recent->len);
  g_array_sort(spells, by_start);
  for (guint i = 0; i < spells->len; i++)
    if (is_new_wait(all, &g_array_index(spells, Spell, i)))
      stretch_over(all, &g_array_index(spells, Spell, i));
}

// Adds to `into`, which is `open` or a copy of it.
static void add_spell(const Starvations *all, const Open *open, Open *into, const Spell *spell) {
  uint64_t shared_ns = overlap_ns(open->starvation, spell);
  if (!shared_ns)
    return;
  JobGroup jobs = {kind_names_get(all->kinds, spell->kind), spell->jobs, spell->longest_ns,
                   submitters_find(all->submitters, spell->signature)};
  if (is_new_wait(all, spell) && open_for_wait(all, spell) == open) {
    starvation_add_waiters(into->starvation, jobs);
  } else if (spell->type == SPELL_RUN && (!open->starvation->lookups_only || kind_names_is_lookup(jobs.kind))) {
    double share = (double)shared_ns / (double)(spell->to_ns - spell->from_ns);
    starvation_add_holders(into->starvation, jobs, (uint64_t)(share * (double)spell->total_ns));
    into->gauged_ns += share * (double)spell->gauged_ns;
    into->computing_ns += share * (double)spell->computing_ns;
  }
}

// Adds the spells that ended before `settled_ns` to their starvations for good, and moves on the rest.
static void settle(Starvations *all, uint64_t settled_ns) {
  guint kept = 0;
  for (guint i = 0; i < all->unsettled->len; i++) {
    Spell spell = g_array_index(all->unsettled, Spell, i);
    if (spell.to_ns >= settled_ns)
      g_array_index(all->unsettled, Spell, kept++) = spell;
    for (guint j = 0; spell.to_ns < settled_ns && j < all->open->len; j++)
      add_spell(all, &g_array_index(all->open, Open, j), &g_array_index(all->open, Open, j), &spell);
  }
  g_array_set_size(all->unsettled, kept);
}

static void send(const Starvations *all, Open *open, const GArray *recent, BlockState state) {
  g_autoptr(Starvation) starvation = starvation_copy(open->starvation);
  Open whole = {starvation, open->gauged_ns, open->computing_ns, open->was_sent};
  for (guint i = 0; i < recent->len; i++)
    add_spell(all, open, &whole, &g_array_index(recent, Spell, i));
  starvation->computing = whole.gauged_ns > 0 ? whole.computing_ns / whole.gauged_ns : -1;
  // Queued look-ups may turn out to have waited for another reason than it seemed.
  if (starvation->waiters->len || open->was_sent)
    starvation_send(starvation, starvation->waiters->len ? state : BLOCK_WITHDRAWN);
  open->was_sent = starvation->waiters->len;
}

static BlockState state_of(const Starvations *all, const Open *open, const SpellReading *reading, uint64_t settled_ns) {
  if (!reading->is_end)
    return open->starvation->end_ns < settled_ns ? BLOCK_ENDED : BLOCK_GROWING;
  for (guint i = 0; i < reading->queued->len; i++)
    if (open_for_wait(all, &g_array_index(reading->queued, Spell, i)) == open)
      return BLOCK_CUT_OFF;
  return BLOCK_ENDED;
}

static void close_settled(Starvations *all, uint64_t settled_ns) {
  for (guint i = all->open->len; i--;) {
    const Starvation *starvation = g_array_index(all->open, Open, i).starvation;
    if (starvation->end_ns >= settled_ns)
      continue;
    uint64_t *closed_until_ns = &all->closed_until_ns[waits_of(starvation)];
    *closed_until_ns = MAX(*closed_until_ns, starvation->end_ns);
    g_array_remove_index(all->open, i);
  }
}

static bool awaits_a_submitter(const Starvations *all, const GArray *spells) {
  for (guint i = 0; i < spells->len; i++)
    if (submitters_awaits(all->submitters, g_array_index(spells, Spell, i).signature))
      return true;
  return false;
}

void starvations_update(Starvations *all, const SpellReading *reading) {
  g_array_append_vals(all->unsettled, reading->sealed->data, reading->sealed->len);
  g_autoptr(GArray) recent = g_array_copy(reading->growing);
  g_array_append_vals(recent, reading->queued->data, reading->queued->len);
  bool is_patient = awaits_a_submitter(all, all->unsettled) || awaits_a_submitter(all, recent);
  uint64_t settling_ns = all->process->threshold_ns + (is_patient ? SUBMITTER_PATIENCE_NS : SETTLING_NS);
  uint64_t settled_ns = reading->now_ns - MIN(settling_ns, reading->now_ns);
  find_stretches(all, recent);
  settle(all, settled_ns);
  g_array_append_vals(recent, all->unsettled->data, all->unsettled->len);
  for (guint i = 0; i < all->open->len; i++) {
    Open *open = &g_array_index(all->open, Open, i);
    send(all, open, recent, state_of(all, open, reading, settled_ns));
  }
  close_settled(all, settled_ns);
}
