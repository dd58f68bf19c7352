#include "preload/pool/submitter.h"

#include "common/units.h"

// Long enough for a recorder that has to wait for a core.
static const uint64_t PATIENCE_NS = 20 * NS_PER_MS;
// A program touches files from many places as it starts, and hardly any of them will ever hold a worker. They get the
// smaller part of the thread's budget, until the pool is full.
static const uint64_t CASUAL_PATIENCE_NS = 5 * NS_PER_MS;
static const int64_t KEPT_BUDGET_NS = 15 * NS_PER_MS;

void submitter_sample(SharedPool *pool, SharedThread *slot, uint32_t kind, uint32_t signature,
                      const FrameRecord *frame) {
  _Atomic uint32_t *sampled = &pool->sampled[signature % SIGNATURE_COUNT];
  if (LIKELY(*sampled == signature))
    return;
  bool is_casual = pool->kind_keys[kind].family == FAMILY_FS && pool->busy < pool->size;
  if (is_casual && thread_request_budget_ns(slot) < KEPT_BUDGET_NS)
    return;
  if (thread_request_sample(slot, REQUEST_SUBMITTER, signature, frame, is_casual ? CASUAL_PATIENCE_NS : PATIENCE_NS))
    PUBLISH(*sampled, signature);
}
