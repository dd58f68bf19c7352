// Shares are sampled, lines move and callers are renamed, so each old contributor first gets the chance to stand for
// one new one. Only what is left over, and too large to be chance, is a newcomer.
#include "model/diff_newcomers.h"

#include <math.h>

#include "model/identity.h"
#include "recording/order.h"

// A sampled share must be this many times what it was, to count as another.
enum { GROWTH = 2 };
// Below these, the baseline may have had the same share and missed it.
enum { SURE_WAIT_EVIDENCE = 12, SURE_CPU_EVIDENCE = 24, SURE_CPU_THRESHOLDS = 3 };

typedef struct {
  const Contributor *contributor;
  uint64_t max_ns;
  bool is_paired;
} Party;

// What is known of a path, or of the start of one.
typedef struct {
  uint64_t key;
  uint64_t before_ns; // of the contributors with just this path, summed
  uint64_t after_ns;
  bool is_known;
} Branch;

static uint64_t path_key(const Path *path, uint32_t first, uint32_t end) {
  uint64_t key = 1;
  for (uint32_t i = first; i < end; i++)
    key = hash_number(key, path->steps[i]);
  return key;
}

static uint64_t by_path(const Contributor *contributor) {
  return hash_number(path_key(contributor->path, 0, contributor->path->length), contributor->is_spread);
}

static uint64_t by_line(const Contributor *contributor) {
  return hash_number(by_path(contributor), contributor->blame.culprit ? contributor->blame.culprit->line : 0);
}

static uint64_t by_target(const Contributor *contributor) {
  return hash_text(by_path(contributor), contributor->blame.target);
}

static uint64_t by_code(const Contributor *contributor) {
  uint32_t length = contributor->path->length;
  return path_key(contributor->path, length - MIN(length, contributor->blame.operation ? 2 : 1), length);
}

static int longest_first(const void *left, const void *right) {
  return ORDER(((const Party *)right)->max_ns, ((const Party *)left)->max_ns);
}

static GArray *parties_of(const FindingSet *set) {
  GArray *parties = g_array_new(false, false, sizeof(Party));
  for (guint i = 0; i < set->findings->len; i++) {
    const GPtrArray *contributors = ((const JudgedFinding *)set->findings->pdata[i])->contributors;
    for (guint j = 0; j < contributors->len; j++) {
      const Contributor *contributor = contributors->pdata[j];
      g_array_append_vals(parties,
                          &(Party){contributor, set->wall ? contributor->max_ns : contributor->max_own_ns, false}, 1);
    }
  }
  g_array_sort(parties, longest_first);
  return parties;
}

static uint64_t distance(const Party *one, const Party *other) {
  return MAX(one->max_ns, other->max_ns) - MIN(one->max_ns, other->max_ns);
}

static bool could_be(const Party *party, const Party *old) {
  double error = MIN(2 / sqrt((double)party->contributor->evidence + 1), 0.5);
  return (double)party->max_ns * (1 - error) <= GROWTH * (double)old->max_ns;
}

// The new parties of one key that have no partner. Old ones come the longest first, so each is passed only once.
typedef struct {
  GQueue shorter; // than the current old one, or as long: the longest first
  GQueue longer;  // the shortest first; equals stay in their order
} Candidates;

static void candidates_free(void *candidates) {
  g_queue_clear(&((Candidates *)candidates)->shorter);
  g_queue_clear(&((Candidates *)candidates)->longer);
  g_free(candidates);
}

static Party *first_of(GQueue *parties) {
  return g_queue_peek_head(parties);
}

static Party *take_nearest(Candidates *candidates, const Party *old) {
  GQueue *shorter = &candidates->shorter, *longer = &candidates->longer;
  while (shorter->length && first_of(shorter)->max_ns > old->max_ns) {
    uint64_t max_ns = first_of(shorter)->max_ns;
    for (GList *next_longer = longer->head; shorter->length && first_of(shorter)->max_ns == max_ns;)
      g_queue_insert_before(longer, next_longer, g_queue_pop_head(shorter));
  }
  // What is too long for this one is too long for those that follow.
  while (longer->length && !could_be(first_of(longer), old))
    g_queue_pop_head(longer);
  bool is_longer =
      longer->length && (!shorter->length || distance(old, first_of(longer)) <= distance(old, first_of(shorter)));
  return g_queue_pop_head(is_longer ? longer : shorter);
}

// Gives each old party the new one of its key that is nearest to it in time.
static void pair_by(uint64_t (*key_of)(const Contributor *), GArray *before, GArray *after) {
  g_autoptr(GHashTable) waiting = g_hash_table_new_full(NULL, NULL, NULL, candidates_free);
  for (guint i = 0; i < after->len; i++) {
    Party *party = &g_array_index(after, Party, i);
    if (party->is_paired)
      continue;
    void *key = GSIZE_TO_POINTER(key_of(party->contributor));
    if (!g_hash_table_contains(waiting, key))
      g_hash_table_insert(waiting, key, g_new0(Candidates, 1));
    g_queue_push_tail(&((Candidates *)g_hash_table_lookup(waiting, key))->shorter, party);
  }
  for (guint i = 0; i < before->len; i++) {
    Party *old = &g_array_index(before, Party, i);
    Candidates *alike =
        old->is_paired ? NULL : g_hash_table_lookup(waiting, GSIZE_TO_POINTER(key_of(old->contributor)));
    Party *nearest = alike ? take_nearest(alike, old) : NULL;
    if (nearest)
      old->is_paired = nearest->is_paired = true;
  }
}

static Branch *branch_at(GHashTable *branches, const Path *path, uint32_t length) {
  return keyed_entry(branches, path_key(path, 0, length), sizeof(Branch));
}

static GHashTable *branches_of(const GArray *before, const GArray *after) {
  GHashTable *branches = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
  for (guint i = 0; i < before->len; i++) {
    const Party *party = &g_array_index(before, Party, i);
    const Path *path = party->contributor->path;
    for (uint32_t length = 1; length <= path->length; length++)
      branch_at(branches, path, length)->is_known = true;
    branch_at(branches, path, path->length)->before_ns += party->max_ns;
  }
  for (guint i = 0; i < after->len; i++) {
    const Party *party = &g_array_index(after, Party, i);
    branch_at(branches, party->contributor->path, party->contributor->path->length)->after_ns += party->max_ns;
  }
  return branches;
}

// What the contributor is new together with: the outermost function that is new, or else itself. NULL if it is not new.
static const void *novelty_of(const Contributor *contributor, GHashTable *branches) {
  const Path *path = contributor->path;
  for (uint32_t length = 1; length <= path->length; length++)
    if (!branch_at(branches, path, length)->is_known)
      return branch_at(branches, path, length);
  // Optimized code's lines are not exact, so computing may show at more of them and be the same.
  const Branch *whole = branch_at(branches, path, path->length);
  bool is_reshuffled = contributor->blame.cause == CAUSE_CPU && 2 * whole->after_ns <= 3 * whole->before_ns;
  return contributor->is_spread || is_reshuffled ? NULL : contributor;
}

// Maps each new contributor to its novelty.
static GHashTable *find_novelties(const FindingSet *before_set, const FindingSet *after_set) {
  g_autoptr(GArray) before = parties_of(before_set);
  g_autoptr(GArray) after = parties_of(after_set);
  pair_by(by_line, before, after);
  pair_by(by_target, before, after);
  pair_by(by_path, before, after);
  pair_by(by_code, before, after);
  g_autoptr(GHashTable) branches = branches_of(before, after);
  GHashTable *novelties = g_hash_table_new(NULL, NULL);
  for (guint i = 0; i < after->len; i++) {
    const Party *party = &g_array_index(after, Party, i);
    const void *novelty = party->is_paired ? NULL : novelty_of(party->contributor, branches);
    if (novelty)
      g_hash_table_insert(novelties, (void *)party->contributor, (void *)novelty);
  }
  return novelties;
}

typedef struct {
  GHashTable *novelties;
  bool wall;
  uint64_t least_ns;
  uint64_t threshold_ns;
} Search;

static bool is_sure(const Search *search, const Contributor *contributor, uint64_t time_ns, uint64_t evidence,
                    uint64_t block_ns) {
  if (contributor->blame.cause == CAUSE_CPU || contributor->blame.cause == CAUSE_GC)
    return evidence >= SURE_CPU_EVIDENCE && time_ns > SURE_CPU_THRESHOLDS * search->threshold_ns;
  return 2 * time_ns > 3 * search->threshold_ns && (evidence >= SURE_WAIT_EVIDENCE || time_ns >= block_ns);
}

// The shares of one block that have one novelty.
typedef struct {
  uint64_t key;
  uint64_t time_ns;
  uint64_t evidence;
  uint64_t largest_own_ns;
} NovelShares;

// NULL for a share that is not new.
static NovelShares *sum_for(const Search *search, GHashTable *sums, const Share *share) {
  const void *novelty = g_hash_table_lookup(search->novelties, share->contributor);
  return novelty ? keyed_entry(sums, (uintptr_t)novelty, sizeof(NovelShares)) : NULL;
}

// The shares are those of one block.
static void search_shares(const Search *search, const Share *shares, uint32_t count, uint64_t block_ns,
                          Change *change) {
  g_autoptr(GHashTable) sums = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
  for (const Share *share = shares; share < shares + count; share++) {
    NovelShares *sum = sum_for(search, sums, share);
    if (!sum)
      continue;
    sum->time_ns += search->wall ? share->duration_ns : share->own_ns;
    sum->evidence += share->evidence;
    sum->largest_own_ns = MAX(sum->largest_own_ns, share->own_ns);
  }
  for (const Share *share = shares; share < shares + count; share++) {
    const NovelShares *sum = sum_for(search, sums, share);
    if (sum && share->own_ns == sum->largest_own_ns && sum->time_ns > MAX(search->least_ns, change->newcomer_ns) &&
        is_sure(search, share->contributor, sum->time_ns, sum->evidence, block_ns)) {
      change->kind = CHANGE_WORSE;
      change->newcomer = share->contributor;
      change->newcomer_ns = sum->time_ns;
    }
  }
}

static void search_finding(const Search *search, Change *change) {
  const JudgedFinding *finding = change->after;
  for (guint i = 0; i < finding->blocks->len; i++) {
    const Block *block = finding->blocks->pdata[i];
    uint64_t block_ns = search->wall ? block->duration_ns : time_own_ns(&block->time);
    search_shares(search, block->shares, block->share_count, block_ns - block_ns / 10, change);
  }
  // A JSON report does not say which contributors shared a block.
  for (guint i = 0; !finding->blocks->len && i < finding->contributors->len; i++) {
    const Contributor *one = finding->contributors->pdata[i];
    Share share = {
        .contributor = one, .duration_ns = one->max_ns, .own_ns = one->max_own_ns, .evidence = one->evidence};
    search_shares(search, &share, 1, finding->max_ns, change);
  }
}

void newcomers_mark(GArray *changes, const FindingSet *before, const FindingSet *after, uint64_t least_ns) {
  g_autoptr(GHashTable) novelties = find_novelties(before, after);
  Search search = {novelties, after->wall, least_ns, MAX(before->threshold_ns, after->threshold_ns)};
  for (guint i = 0; i < changes->len; i++) {
    Change *change = &g_array_index(changes, Change, i);
    // A baseline that was not sampled knows no contributor at all.
    if ((change->kind == CHANGE_SAME || change->kind == CHANGE_BETTER) && change->before->was_sampled)
      search_finding(&search, change);
  }
}
