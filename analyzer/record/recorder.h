// The recorder: the process that the library starts as `loopspy record ...`, one for each run.
#pragma once

#include "recording/records.h"

// What the recorder was told at its start.
typedef struct {
  const char *recording; // the path to write
  bool waits_for_loop;   // before it makes the file
  const char *notice;    // to say when it does; may be NULL
  bool announces_blocks;
  // Writes to the host's stderr, and never waits. Returns false when there is no room, or no such stderr any more.
  bool (*say)(const char *line);
} RecorderOutputs;

typedef struct {
  // Called once, before any record. Returns false, with an error, when nothing can be recorded.
  bool (*open)(void *context, const RecorderOutputs *outputs, GError **error);
  // A loop has shown itself or has been missed, or a reader asks: a recording that has waited must now be made.
  void (*begin)(void *context);
  // Takes every record, on one thread. What it has taken is in the file when `flush` returns.
  Sink sink;
  // No more records will refer to this process, loop or pool.
  void (*forget)(void *context, RecordType type, uint32_t id);
  // Called about once a second even when there are no records.
  void (*flush)(void *context);
} RecorderClient;

// Takes the arguments after `record`. Returns the exit status when the run has ended.
int recorder_main(int argc, char **argv, const RecorderClient *client);
