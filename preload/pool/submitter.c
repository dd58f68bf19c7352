#include "preload/pool/submitter.h"

#include "common/units.h"

// Long enough for a recorder that has to wait for a core.
static const uint64_t PATIENCE_NS = 20 * NS_PER_MS;
// A program touches files from many places, and its compiler keeps making new ones. Hardly any of them will ever hold
// the pool, so they leave most of the budget to those that may.
static const uint64_t CASUAL_PATIENCE_NS = 5 * NS_PER_MS;
static const int64_t KEPT_BUDGET_NS = 45 * NS_PER_MS;

// Other threads change the lane meanwhile, which at worst costs or saves one sample.
static bool has_old_job(const Lane *lane, uint64_t since_ns) {
  BatchRange range = lane->range;
  return range.first < range.end && lane->batches[range.first].first_ns < since_ns;
}

// Jobs of a kind that keeps finishing are taken to be quick, until one waits.
static bool may_starve(const SharedPool *pool, uint32_t kind, uint64_t now_ns) {
  uint64_t lately_ns = now_ns - settings.session.threshold_ns / 2;
  return (pool->kind_keys[kind].family != FAMILY_FS && pool->kinds[kind].last_end_ns < lately_ns) ||
         has_old_job(&pool->lanes[LANE_ORDINARY], lately_ns) || has_old_job(&pool->lanes[LANE_LOOKUPS], lately_ns);
}

void submitter_sample(SharedPool *pool, SharedThread *slot, uint32_t kind, uint32_t signature,
                      const FrameRecord *frame) {
  _Atomic uint32_t *sampled = &pool->sampled[signature % SIGNATURE_COUNT];
  if (LIKELY(*sampled == signature))
    return;
  bool is_casual = !may_starve(pool, kind, thread_now(slot));
  if (is_casual && thread_request_budget_ns(slot, REQUEST_SUBMITTER) < KEPT_BUDGET_NS)
    return;
  if (thread_request_sample(slot, REQUEST_SUBMITTER, signature, frame, is_casual ? CASUAL_PATIENCE_NS : PATIENCE_NS))
    PUBLISH(*sampled, signature);
}
