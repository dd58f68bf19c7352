// loopspy.json: options under their flags' names, and allow rules.
#pragma once

#include "cli/arguments.h"

#define CONFIG_NAME "loopspy.json"

// The one that --config names, else the nearest from the current folder up to the repository's root, else NULL.
char *config_find(const Arguments *arguments);

// Sets the options that nothing stronger has, and appends to `rules`, an array of AllowRule whose text is interned.
bool config_read(const char *path, Arguments *arguments, GArray *rules, GError **error);
