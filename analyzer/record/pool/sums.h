// Turns the library's running sums into the ledger's stretches.
#pragma once

#include "record/jobs/ledger.h"
#include "record/pool/kinds.h"

typedef struct Sums Sums;

Sums *sums_new(void);
void sums_free(Sums *sums);

// Adds what has happened since the last reading. An idle stretch before it is sent first.
void sums_read(Sums *sums, SharedPool *shared, const KindNames *kinds, Ledger *ledger, uint64_t now_ns);

// The jobs that are queued or running.
uint64_t sums_unfinished(const SharedPool *shared);
