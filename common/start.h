#pragma once

#include "common/session.h"

typedef struct {
  const char *action; // as in "cannot ACTION"
  int error;          // 0 when nothing failed
} StartFailure;

// Opens a session and starts its recorder, `command record ADDRESS NAME`, without waiting for it to get going. The
// caller sees no child and no SIGCHLD. The recorder reads its settings from the caller's environment.
// The session comes with its threshold_ns, first_pid and safe_filters.
StartFailure start_recorder(Session *session, const char *command, const char *name);
