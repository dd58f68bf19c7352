// Reads a recording, plain or gzipped, into a sink. Every error's message starts with the path.
//
// The sink gets a run record first, and no record that refers to something it has not been sent. A recording that is
// cut short lacks the last checkpoint; one with damaged lines lacks those lines too, and gets a gap that says so.
#pragma once

#include "recording/records.h"

typedef struct {
  void (*advance)(void *context, uint64_t read_bytes, uint64_t file_bytes); // about once a megabyte
  void *context;
} ReadProgress;

// Fails when the file cannot be read, is no recording, has a newer format or has an over-long line. progress may be
// NULL.
bool recording_read(const char *path, Sink sink, const ReadProgress *progress, GError **error);

// Whether it has no text at all, plain or gzipped.
bool recording_is_empty(const char *path);

// Reads only the first record. Its text is interned.
bool recording_read_header(const char *path, RunRecord *run, GError **error);
