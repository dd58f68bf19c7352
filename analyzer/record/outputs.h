// Where a run's recording and announcements go.
#pragma once

#include <sys/types.h>

#include "record/recorder.h"

// The absolute path that LOOPSPY_OUTPUT, or the default, gives for a run that starts with this process.
char *outputs_recording_path(const char *program_name, pid_t pid);
// What to tell a user who will not expect that path; otherwise NULL.
char *outputs_notice(const char *path);

// Call it while stderr is still the host's. The result lives as long as the recorder.
const RecorderOutputs *outputs_open(const char *program_name, pid_t pid);
// Whether this run has left its path to another that has now ended, and whose recording could be taken for this one's.
bool outputs_path_is_abandoned(void);
// The first process has ended: whoever reads its stderr through a pipe must now see the end of it.
void outputs_release_pipe(void);
