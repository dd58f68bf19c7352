// Writes a recording (docs/recording-format.md). Use a writer from one thread at a time.
#pragma once

#include "recording/records.h"

#define DEFAULT_MAX_RECORDING_BYTES (256ULL * 1000 * 1000)
#define MIN_MAX_RECORDING_BYTES (64ULL * 1000)

typedef struct Writer Writer;

typedef struct {
  uint64_t max_bytes; // 0 for the default
  // Past the size limit, blocks of one class are summed up. Pass block_class, from model/attribution.h.
  uint32_t (*classify)(const BlockRecord *block, uint64_t threshold_ns);
} WriterOptions;

// Creates the file, with mode 0600. What is already at the path is moved aside: run.jsonl becomes run.1.jsonl.
// Refuses a path that is a symlink or no regular file. From here on the process ignores SIGXFSZ.
Writer *writer_open(const char *path, const WriterOptions *options, GError **error);
Sink writer_sink(Writer *writer);

// Puts all that the sink has taken into the file. Returns false, with an error, once: the first time after a write has
// failed. From then on records are dropped, and the recording reads as incomplete.
bool writer_flush(Writer *writer, GError **error);

// When the file has been emptied under it, as by logrotate's copytruncate, begins it anew with the run's header, and
// returns true. The caller must then send the definitions again. Call it before a flush.
bool writer_follow_truncation(Writer *writer);

// Flushes and frees.
void writer_close(Writer *writer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Writer, writer_close)
