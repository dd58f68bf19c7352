// Names what a culprit called, as a Python developer would.
#pragma once

#include "stacks/runtime.h"

// Each sets the operation, and the cause where the name implies one, unless the call is too slight to name: `len` is
// a part of the line that calls it.
void describe_python_call(const Frame *callee, Description *description);
void describe_c_call(const char *name, bool is_installed, Description *description);

// Whether the frame only passes a call on, as contextlib and asyncio.wait_for do.
bool frame_passes_call_on(const Frame *frame);
bool frame_runs_child(const Frame *frame);
