// libunwind, libdw and the demangler read files that may be malformed, or be truncated while they are mapped. A fault
// in there should cost some names, not the recording.
#pragma once

#include <stdbool.h>

// Returns false when the work faulted. Whatever it was changing must then be left alone, and not even freed.
// The work takes no lock that other code needs. A fault anywhere else has its usual effect.
bool guard_run(void (*work)(void *context), void *context);

// Ends the innermost work at once, as a fault would.
__attribute__((noreturn)) void guard_leave(void);
