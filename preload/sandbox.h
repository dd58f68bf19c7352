// Whoever wrote a process's seccomp filter has not allowed for the library's own system calls (common/system_calls.c).
#pragma once

#include <linux/filter.h>

#include "common/system_calls.h"

// For the constructor, before any other system call: a call of these CallUser bits that an inherited filter denies, or
// NULL. Filters only add up, so nothing is tried while there are as many as a forebear found safe.
const SystemCall *sandbox_find_denied_call(unsigned users);

// Whether the thread has got a filter since then by a raw system call, which passes no hook.
bool sandbox_has_unseen_filter(void);

// Call before the filter is installed; NULL stands for strict mode. If the filter would kill the process for any call
// that the library makes, the library records a gap and does nothing from then on.
void sandbox_note_filter(const struct sock_fprog *filter);
