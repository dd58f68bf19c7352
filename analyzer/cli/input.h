// Finds recordings and reads them for a command.
#pragma once

#include "recording/reader.h"

// Whether it is a regular file that starts as a recording does.
bool input_is_recording(const char *path);

// The recording in the current folder that was written last.
char *input_find_newest(GError **error);

// Shows progress on a terminal. "-" is standard input. Pass the paths through rotated_arrange first, and give a
// joiner's sink.
bool input_read_file(const char *path, Sink sink, GError **error);

// These two do all of that.
bool input_read_alone(const char *path, Sink sink, GError **error);
bool input_read_files(GPtrArray *paths, Sink sink, GError **error);
