#pragma once

#include <sys/types.h>

#include "common/session.h"

// The watching thread's work: follows the run's processes and looks at their loops, until the run is over. Readers who
// wait for the end are answered when the recorder exits.
void run_watch(const Session *session, int listener, pid_t first_pid, const char *first_name);
