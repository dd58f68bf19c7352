// Runs a command under a recorder of its own, as LD_PRELOAD would, with the settings in the environment.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

typedef struct {
  pid_t pid;       // of the command: a child of the caller, in its process group, for the caller to wait for
  char *recording; // its path
  char *control;   // the recorder's address
} Launch;

// The domain of the errors by which this place, and no mistake of the user's, rules out a recording.
#define LAUNCH_ERROR g_quark_from_static_string("loopspy-launch")

// Fails when the library is missing, the recording cannot be made or the command cannot be run.
bool launch_start(Launch *launch, char **command, GError **error);
void launch_clear(Launch *launch);
