// The script that an installer generates for a package's command, such as bin/gunicorn. It is no code of the user's,
// though a script of the user's may lie beside it.
#pragma once

#include "stacks/target.h"

// By the path alone.
bool launcher_may_be(const char *path);
// Reads the file.
bool launcher_is(Target *target, const char *path);
