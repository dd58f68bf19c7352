// Keeps each block's portions, and sums them up as the contributors of its finding.
#include "model/advice.h"
#include "model/identity.h"
#include "model/state.h"

// A sampled share of exactly the threshold comes out a little under it half of the time.
static const double LEAST_SHARE_OF_THRESHOLD = 0.9;
// Fewer samples of computing may all fall in one callee by chance.
enum { LEAST_SAMPLES = 4 };

// A place in the blocks of one group.
struct Site {
  uint64_t key;
  uint64_t place; // the portion's key
  Path *path;
  bool is_spread;
  Attribution blame; // of one of its longest portions
  uint64_t blamed_ns;
};

static void site_free(void *site) {
  g_free(((Site *)site)->path);
  g_free(site);
}

GHashTable *sites_new(void) {
  return g_hash_table_new_full(g_int64_hash, g_int64_equal, site_free, NULL);
}

typedef struct {
  Model *model;
  Block *block;
} Taking;

static void take_portion(void *context, const Portion *portion) {
  Model *model = ((Taking *)context)->model;
  Block *block = ((Taking *)context)->block;
  Site *site = keyed_entry(model->sites, hash_number(portion->key, (uintptr_t)block->blame), sizeof *site);
  uint64_t own_ns = time_own_ns(&portion->time);
  // Blaming costs more than all the rest, and one that is only a little longer would be blamed alike.
  if (!site->path || own_ns > site->blamed_ns + site->blamed_ns / 2) {
    site->place = portion->key;
    site->path = site->path ?: portion_path(portion);
    site->is_spread = portion->is_spread;
    site->blame = model_keep_blame(model, portion_blame(portion));
    site->blamed_ns = own_ns;
  }
  block->shares = g_renew(Share, block->shares, block->share_count + 1);
  block->shares[block->share_count++] = (Share){
      .site = site, .duration_ns = time_total_ns(&portion->time), .own_ns = own_ns, .evidence = portion->evidence};
}

void contributors_take(Model *model, Block *block, const BlockRecord *record) {
  uint64_t threshold_ns = block->loop->process->run->header.threshold_ns;
  if (model->options.aggregate_only || model->options.skip_contributors || time_own_ns(&block->time) < threshold_ns)
    return;
  // Computing that is blamed on the collector, or on the number of callbacks, is no fault of the code that did it.
  bool only_waits = block->blame->cause == CAUSE_GC || block->blame->cause == CAUSE_MANY_CALLBACKS;
  portions_find(record, &(PortionSink){(uint64_t)(LEAST_SHARE_OF_THRESHOLD * (double)threshold_ns), LEAST_SAMPLES,
                                       only_waits, take_portion, &(Taking){model, block}});
}

typedef struct {
  uint64_t key;
  Contributor *contributor;
} Entry;

static void add_share(GHashTable *entries, const Block *block, Share *share) {
  const Site *site = share->site;
  Entry *entry = keyed_entry(entries, hash_number(site->place, (uintptr_t)block->finding), sizeof *entry);
  if (!entry->contributor) {
    entry->contributor = g_new0(Contributor, 1);
    g_ptr_array_add(block->finding->contributors, entry->contributor);
  }
  Contributor *contributor = entry->contributor;
  bool has_other_targets = site->blame.has_other_targets || contributor->blame.has_other_targets ||
                           (contributor->count && contributor->blame.target != site->blame.target);
  if (!contributor->count || share->own_ns > contributor->max_own_ns) {
    contributor->blame = site->blame;
    contributor->path = site->path;
    contributor->is_spread = site->is_spread;
    contributor->max_own_ns = share->own_ns;
    contributor->evidence = share->evidence;
  }
  contributor->blame.has_other_targets = has_other_targets;
  contributor->count++;
  contributor->total_ns += share->duration_ns;
  contributor->max_ns = MAX(contributor->max_ns, share->duration_ns);
  share->contributor = contributor;
}

static int compare_totals(const void *left, const void *right) {
  return ORDER((*(const Contributor *const *)right)->total_ns, (*(const Contributor *const *)left)->total_ns);
}

void contributors_report(Model *model) {
  const Report *report = &model->report;
  g_autoptr(GHashTable) entries = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
  for (guint i = 0; i < report->blocks->len; i++) {
    const Block *block = report->blocks->pdata[i];
    for (uint32_t j = 0; j < block->share_count; j++)
      add_share(entries, block, &block->shares[j]);
  }
  for (guint i = 0; i < report->findings->len; i++) {
    const Finding *finding = report->findings->pdata[i];
    g_ptr_array_sort(finding->contributors, compare_totals);
    for (guint j = 0; j < finding->contributors->len; j++) {
      Contributor *contributor = finding->contributors->pdata[j];
      contributor->advice = advice_for_block(&contributor->blame, finding->longest->loop->process->runtime);
    }
  }
}

bool finding_is_composite(const Finding *finding) {
  Cause cause = finding->blame.cause;
  return finding->contributors->len > (cause == CAUSE_GC || cause == CAUSE_MANY_CALLBACKS ? 0 : 1);
}
