#pragma once

#include <linux/io_uring.h>

// Takes the result of io_uring_setup, and returns it.
long pool_note_ring(long result, const struct io_uring_params *parameters);
