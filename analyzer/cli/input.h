// Finds recordings and reads them for a command.
#pragma once

#include "recording/reader.h"

// Whether it is a regular file that starts as a recording does.
bool input_is_recording(const char *path);

// The recording in the current folder that was written last.
char *input_find_newest(GError **error);

// Has a live recorder bring the file up to date first, and shows progress on a terminal. "-" is standard input.
bool input_read(const char *path, Sink sink, GError **error);

// Keeps one path to each run's recording, and says so of the others.
void input_drop_repeats(GPtrArray *paths);
