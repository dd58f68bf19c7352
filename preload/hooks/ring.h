#pragma once

#include "preload/loop.h"

// Begins a wait for completions on an io_uring. Returns the key for loop_wait_ends, or NULL if it is no loop's wait.
Key *ring_wait_begins(int ring_fd, unsigned wanted, const FrameRecord *frame);
