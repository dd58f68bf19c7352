// The recorder's way to the stderr that the run started with. Nobody who waits for the end of that stream is kept
// waiting by it.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

// Call it while fd 2 is still that stderr. `is_chatty` says that there will be lines up to the end of the run.
void host_stderr_open(pid_t first_pid, bool is_chatty);
// Never waits. Returns false when the line was not written.
bool host_stderr_write(const char *line);
// The first process has ended.
void host_stderr_release(void);
