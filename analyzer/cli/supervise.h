// Runs a command under a recorder, and stands in for it toward the shell until it has ended.
#pragma once

#include "record/launch.h"

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Launch, launch_clear)

// `program` is the tail of main's argv. Afterwards the signals that were passed on stay blocked, so that a late one
// does not cost the result.
bool supervise(Launch *launch, char **program, int *wait_status, GError **error);

// Dies of the signal that killed the command, or returns its exit status.
int exit_like(int wait_status);
