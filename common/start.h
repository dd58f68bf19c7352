#pragma once

#include <sys/types.h>

#include "common/session.h"

// Opens a session and starts its recorder, `command record FD PID NAME`, without waiting for it to get going. The
// caller sees no child and no SIGCHLD. The recorder reads its settings from the caller's environment.
// Returns 0 or -errno.
int start_recorder(Session *session, const char *command, uint64_t threshold_ns, pid_t first_pid, const char *name);
