#include "record/watch/budget.h"

#include <glib.h>

#include "common/system.h"
#include "record/allowance.h"

static const uint64_t SAMPLE_PRICE_NS = 25 * NS_PER_MS;
static const uint64_t FIRST_SAMPLE_PRICE_NS = NS_PER_MS;
static const uint64_t REPEAT_PRICE_NS = 4 * NS_PER_MS;
static const uint64_t LONGEST_GAP_NS = 40 * NS_PER_MS;
enum { PAUSE_PRICE = 100 };

static Allowance samples = {.credit_ns = 7500 * NS_PER_MS};
static Allowance first_samples = {.credit_ns = 3 * NS_PER_S};
static Allowance pauses = {.credit_ns = 200 * NS_PER_MS * PAUSE_PRICE};

uint64_t budget_draw(bool is_first, uint64_t now_ns) {
  uint64_t due_ns =
      is_first ? allowance_due_ns(&first_samples) : MAX(allowance_due_ns(&samples), allowance_due_ns(&pauses));
  if (due_ns > now_ns)
    return due_ns;
  allowance_spend(is_first ? &first_samples : &samples, is_first ? FIRST_SAMPLE_PRICE_NS : SAMPLE_PRICE_NS, now_ns);
  return now_ns;
}

void budget_charge_pause(uint64_t pause_ns) {
  uint64_t now_ns = monotonic_ns();
  allowance_spend(&pauses, pause_ns * PAUSE_PRICE, now_ns);
  // Fewer samples than this would name wrong culprits.
  allowance_grant_by(&pauses, now_ns + LONGEST_GAP_NS);
}

void budget_refund_repeat(void) {
  samples.spent_until_ns -= MIN(samples.spent_until_ns, SAMPLE_PRICE_NS - REPEAT_PRICE_NS);
}
