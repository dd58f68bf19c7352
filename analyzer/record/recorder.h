// The recorder: the process that the library starts as `loopspy record ...`, one for each run.
#pragma once

#include "recording/records.h"

// What the recorder was told at its start.
typedef struct {
  const char *recording; // the path to write
  int announce_fd;       // -1 for none. It is the host's stderr, flags and all: poll before a write
  // Set to false by the recorder when announce_fd may no longer be used.
  const _Atomic bool *may_announce;
} RecorderOutputs;

typedef struct {
  // Called once, before any record. Returns false, with an error, when nothing can be recorded.
  bool (*open)(void *context, const RecorderOutputs *outputs, GError **error);
  // Takes every record, on one thread. What it has taken is in the file when `flush` returns.
  Sink sink;
  // Returns true when it has started afresh, and must be told the processes, loops, pools and gaps again.
  bool (*flush)(void *context);
} RecorderClient;

// Takes the arguments after `record`. Returns the exit status when the run has ended.
int recorder_main(int argc, char **argv, const RecorderClient *client);
