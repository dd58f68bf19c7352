// The kernel's handles on one program image: its memory, its folder in /proc and its view of the files.
// Safe to call from any thread.
#pragma once

#include "stacks/target.h"

#include <sys/uio.h>

typedef struct Process Process;

Process *process_open(pid_t pid);
void process_close(Process *process);

// See target.h.
int64_t process_start_us(const Process *process);
void process_set_start(Process *process, int64_t start_us);
int64_t process_path_moved_us(Process *process, const char *path);

// Notes a change of user, so that files are opened with the right rights after the process has gone too.
void process_note_identity(Process *process);
// Ended by rights_end_tracing.
void process_begin_tracing(Process *process);

// As process_vm_readv, for at most IOV_MAX pairs of equal size: it stops at the first byte that cannot be read.
ssize_t process_read(Process *process, const struct iovec *local, const struct iovec *remote, size_t count);
// All or nothing.
bool process_read_all(Process *process, uint64_t address, void *buffer, size_t size);

// The text of /proc/PID/maps. NULL once the image has gone.
char *process_read_maps(Process *process);
// Where a link of /proc/PID points. NULL, with errno, on failure.
char *process_read_link(Process *process, const char *name);

typedef enum {
  VIEW_PROCESS,  // from the process's root and working directory
  VIEW_RECORDER, // from ours, which is where a process that has called chroot found its binaries
  VIEW_PROC,     // a link of /proc/PID, which reaches a deleted file too
} View;

// Opens a regular file for reading, with the process's rights. Returns -1 on failure.
int process_open_file(Process *process, View view, const char *path);
