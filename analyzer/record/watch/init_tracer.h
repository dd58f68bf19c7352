// A server that dies of a signal runs no code, its container's init exits a moment later, and the kernel then kills the
// recorder. So a child of the recorder traces that init, and holds it at its exit until the recording has ended.
#pragma once

#include "common/session.h"

// Does nothing unless the run descends from a minimal init that is not part of it. Call it before any thread has
// started.
void init_tracer_start(const Session *session);

// Whether init's exit will wait for the recording.
bool init_tracer_is_attached(void);
