// Names the frames of a recording afterwards, from debug files that the watched machine lacked. A file is matched by
// its build id alone, whatever its name. For one thread at a time.
#pragma once

#include "recording/stack.h"

typedef struct DebugFolders DebugFolders;

// Searches the folders, a list that ends with NULL, and all below them for debug files and unstripped binaries.
DebugFolders *debug_folders_new(const char *const *folders);
void debug_folders_free(DebugFolders *folders);

// Returns the stack with functions, lines and inlined frames added. It lasts as long as `folders`. Accepts NULL.
const Stack *debug_folders_name(DebugFolders *folders, const Stack *stack);

// One frame for each of the user's binaries that had nameless frames and no debug file.
const GPtrArray *debug_folders_unmatched(const DebugFolders *folders);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(DebugFolders, debug_folders_free)
