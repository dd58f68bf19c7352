// The lines of a file, plain or gzipped, in bounded memory.
#pragma once

#include "recording/reader.h"

typedef struct Source Source;

typedef struct {
  const char *text; // not terminated
  size_t length;
  uint64_t number;  // from 1
  bool is_torn;     // the file ends inside it
  bool is_too_long; // text is only its start
} Line;

Source *source_open(const char *path, const ReadProgress *progress, GError **error);
void source_close(Source *source);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Source, source_close)

// Returns false at the end, and with an error when reading fails. A gzip stream that is cut short just ends.
bool source_next_line(Source *source, Line *line, GError **error);
