// Keeps a file of Prometheus metrics up to date while the run goes on, for node_exporter's textfile collector.
#pragma once

#include "recording/records.h"

typedef struct Textfile Textfile;

// Fails when the file cannot be written, or is the recording.
Textfile *textfile_open(const char *path, const char *recording, GError **error);
void textfile_close(Textfile *textfile);

// Replaces the file at each checkpoint. Returns false when that has begun to fail; it goes on trying.
bool textfile_take(Textfile *textfile, const Record *record, GError **error);

// Each loop takes memory for good. After thousands it starts its counters anew, which Prometheus allows for, and
// returns true. The caller must then send the definitions again.
bool textfile_shed(Textfile *textfile);
