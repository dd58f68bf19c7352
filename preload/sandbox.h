// A program that gives itself a seccomp filter has not allowed for the library's own system calls.
#pragma once

#include <linux/filter.h>

// Call before the filter is installed; NULL stands for strict mode. If the filter would kill the process for any call
// that the library makes, the library records a gap and does nothing from then on.
void sandbox_note_filter(const struct sock_fprog *filter);
