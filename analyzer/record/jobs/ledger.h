// Adds up what a pool does, and sends it as JobsRecords whose stretches follow one another. For any kind of pool.
// Times are CLOCK_MONOTONIC, as in observer.h.
#pragma once

#include "record/observer.h"
#include "recording/histogram.h"

typedef struct Ledger Ledger;

// The jobs of one kind in the current stretch; see JobsOfKind.
typedef struct {
  uint64_t jobs;
  uint64_t cancelled;
  Histogram wait_ns;
  Histogram run_ns;
} KindTally;

// Gives the pool its id, and sends its PoolRecord. `kind` is static.
Ledger *ledger_new(Observed *process, const char *kind, uint32_t size, bool sampled, uint64_t start_ns);
void ledger_free(Ledger *ledger);
uint32_t ledger_pool_id(const Ledger *ledger);

// `kind` is interned. The tally is valid until the next ledger_send.
KindTally *ledger_kind(Ledger *ledger, const char *kind);
// The pool had this queue depth and this many busy workers from the end of the stretch so far until `until_ns`.
void ledger_extend(Ledger *ledger, uint64_t until_ns, uint64_t depth, uint32_t busy);
// The same for a pool whose depth changed meanwhile, as in JobsRecord.
void ledger_extend_varied(Ledger *ledger, uint64_t until_ns, const Distribution *depth, uint64_t busy_ns,
                          uint32_t max_busy);
// Sends the stretch and starts the next. A stretch in which nothing happened goes on instead, unless it is the last.
void ledger_send(Ledger *ledger, uint64_t unfinished, bool is_last);
