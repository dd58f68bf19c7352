// The lines of a file, plain or gzipped, in bounded memory.
#pragma once

#include "recording/reader.h"

typedef struct Lines Lines;

typedef struct {
  const char *text; // not terminated
  size_t length;
  uint64_t number;  // from 1
  bool is_torn;     // the file ends inside it
  bool is_too_long; // text is only its start
} Line;

Lines *lines_open(const char *path, const ReadProgress *progress, GError **error);
void lines_close(Lines *lines);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Lines, lines_close)

// Returns false at the end, and with an error when reading fails. A gzip stream that is cut short just ends.
bool lines_next(Lines *lines, Line *line, GError **error);
