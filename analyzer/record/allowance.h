// Bounds a rate, after a burst. Each cost is a time for which the allowance is used up.
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct {
  uint64_t credit_ns;
  uint64_t spent_until_ns;
} Allowance;

static inline uint64_t allowance_due_ns(const Allowance *allowance) {
  return allowance->spent_until_ns - MIN(allowance->spent_until_ns, allowance->credit_ns);
}

static inline void allowance_spend(Allowance *allowance, uint64_t price_ns, uint64_t now_ns) {
  allowance->spent_until_ns = MAX(allowance->spent_until_ns, now_ns) + price_ns;
}

// Forgives the debt that would put the next turn after `latest_ns`.
static inline void allowance_grant_by(Allowance *allowance, uint64_t latest_ns) {
  allowance->spent_until_ns = MIN(allowance->spent_until_ns, latest_ns + allowance->credit_ns);
}
