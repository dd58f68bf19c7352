// Finds separate debug files on this machine. A file is taken for its build id or its checksum, never for its name.
#pragma once

#include "stacks/native/module.h"

// By build id and by debug link, in the process's view and in ours. NULL when there is none.
Binary *debug_file_find(const Module *module, Process *process);

// The file that dwz has moved shared debug information to.
Binary *debug_file_find_shared(const char *build_id, const char *path, Process *process);
