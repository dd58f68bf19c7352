// Makes a running thread stand still at a fair moment, by taking its core.
//
// A stop that is asked for from another core arrives some microseconds later, unless the thread leaves a system call
// first. Code that makes a call every 3 µs is therefore always found in one. A timer on its own core has no such bias.
#pragma once

#include "record/watch/procfs.h"

// Returns whether the thread now waits for the caller's core. That lasts a short while, or until the caller sleeps.
bool preempt(const ProcThread *thread);
