// Places the program's files in the repository that is being checked.
#pragma once

#include "recording/stack.h"

// The nearest folder, from the current one up, that has a .git or is the CI job's workspace; else the current one.
const char *repository_root(void);

// The frame's file from the root, or NULL when it is not in the repository. The run may have been in another folder.
char *repository_path(const Frame *frame);
