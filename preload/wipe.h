// Memory that reads as zeros in a forked child, so that the child never writes into its parent's shared memory.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// Takes whole pages. The kernel wipes them, however the child is forked. Where it refuses to, as gVisor does, the
// library wipes them after each of libc's ways to fork. Call it first from the constructor.
bool wipe_on_fork(void *pages, size_t size);

// Call in the child of a fork that runs no fork handlers.
void wipe_after_fork(void);

// For a fork, clone or clone3 through `syscall`: wipes if this is the child. Returns the result.
long wipe_after_system_call(long number, long first_argument, long result);
