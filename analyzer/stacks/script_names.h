// Keeps the names and frames of a runtime's code, up to a limit: a program can generate new code for ever. Safe to call
// from any thread.
#pragma once

#include "recording/stack.h"

#define SCRIPT_NAME_LOST "(name not kept)"
enum { SCRIPT_NAMES_LIMIT_MB = 64 };

// Both intern. Past the limit, a name that is new becomes SCRIPT_NAME_LOST, and a frame that is new keeps only its
// language and origin, so that the blame does not move to its caller.
const char *script_name_keep(const char *name);
const Frame *script_frame_keep(const Frame *frame);

bool script_names_were_lost(void);
