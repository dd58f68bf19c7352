// Finds and orders the files that rotation has spread a run over. Arrays hold paths, and own them.
#pragma once

#include "recording/records.h"

// Reads the header of a regular file. A pipe can be read only once, so it is not looked into.
bool rotated_peek(const char *path, RunRecord *header);

// Whether it is an empty file that rotation has left beside a recording.
bool rotated_is_placeholder(const char *path);

// Adds the files in the path's folder that belong to the run with this recorder, and returns whether there is one.
// With no `control`, the run is the one at the path; if none is there, it adds the path as it is.
bool rotated_add_run(GPtrArray *paths, const char *path, const char *control);

// Has live recorders bring their files up to date. Then drops placeholders and second copies, and puts each run's parts
// together, the oldest first.
void rotated_arrange(GPtrArray *paths);
