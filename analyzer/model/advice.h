// What to do about a finding or a starved pool.
#pragma once

#include "model/report.h"

// One or two sentences, by the runtime and the operation, or else by the cause. Never NULL.
const char *advice_for_block(const Attribution *blame, const char *runtime);

// For a pool that has a worst starvation. The caller frees it.
char *advice_for_pool(const Pool *pool, uint32_t cores);

// Whether a wait of cause lock is for another thread's work, so that no lock is held.
bool blame_awaits_thread(const Attribution *blame);
