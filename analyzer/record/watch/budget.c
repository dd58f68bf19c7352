#include "record/watch/budget.h"

#include <glib.h>

#include "common/system.h"

// Each cost is a time for which the allowance is used up.
typedef struct {
  uint64_t credit_ns;
  uint64_t spent_until_ns;
} Allowance;

static const uint64_t SAMPLE_PRICE_NS = 25 * NS_PER_MS;
static const uint64_t FIRST_SAMPLE_PRICE_NS = NS_PER_MS;
static const uint64_t REPEAT_PRICE_NS = 4 * NS_PER_MS;
static const uint64_t LONGEST_GAP_NS = 40 * NS_PER_MS;
enum { PAUSE_PRICE = 100 };

static Allowance samples = {.credit_ns = 7500 * NS_PER_MS};
static Allowance first_samples = {.credit_ns = 3 * NS_PER_S};
static Allowance pauses = {.credit_ns = 200 * NS_PER_MS * PAUSE_PRICE};

static uint64_t allowed_at_ns(const Allowance *allowance) {
  return allowance->spent_until_ns - MIN(allowance->spent_until_ns, allowance->credit_ns);
}

static void spend(Allowance *allowance, uint64_t price_ns, uint64_t now_ns) {
  allowance->spent_until_ns = MAX(allowance->spent_until_ns, now_ns) + price_ns;
}

uint64_t budget_draw(bool is_first, uint64_t now_ns) {
  uint64_t due_ns = is_first ? allowed_at_ns(&first_samples) : MAX(allowed_at_ns(&samples), allowed_at_ns(&pauses));
  if (due_ns > now_ns)
    return due_ns;
  spend(is_first ? &first_samples : &samples, is_first ? FIRST_SAMPLE_PRICE_NS : SAMPLE_PRICE_NS, now_ns);
  return now_ns;
}

void budget_charge_pause(uint64_t pause_ns) {
  uint64_t now_ns = monotonic_ns();
  spend(&pauses, pause_ns * PAUSE_PRICE, now_ns);
  // Fewer samples than this would name wrong culprits.
  pauses.spent_until_ns = MIN(pauses.spent_until_ns, now_ns + pauses.credit_ns + LONGEST_GAP_NS);
}

void budget_refund_repeat(void) {
  samples.spent_until_ns -= MIN(samples.spent_until_ns, SAMPLE_PRICE_NS - REPEAT_PRICE_NS);
}
