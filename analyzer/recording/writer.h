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
  bool waits; // makes no file, and keeps the records, until writer_begin
} WriterOptions;

// Creates the file, with mode 0600. What is already at the path is moved aside: run.jsonl becomes run.1.jsonl.
// Refuses a path that is a symlink or no regular file. From here on the process ignores SIGXFSZ.
Writer *writer_open(const char *path, const WriterOptions *options, GError **error);
void writer_begin(Writer *writer);
// Takes one run, its header first.
Sink writer_sink(Writer *writer);
// No more records will refer to this process, loop or pool.
void writer_forget(Writer *writer, RecordType type, uint32_t id);
// Sends what a sink needs that joins the run now: the processes, loops and pools, the gaps, and what is growing.
void writer_restate(const Writer *writer, Sink sink);

// Puts all that the sink has taken into the file at the path, which is a new part if the last was moved, emptied or
// deleted. What cannot be written is dropped, and a gap stands for it once writing works again. Returns false, with an
// error, once for each loss.
bool writer_flush(Writer *writer, GError **error);

// Flushes and frees.
void writer_close(Writer *writer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Writer, writer_close)
