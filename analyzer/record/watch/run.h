#pragma once

#include "common/session.h"

// The watching thread's work: follows the run's processes and looks at their loops, until the run is over. Readers who
// wait for the end are answered when the recorder exits.
void run_watch(const Session *session, const char *first_name);
