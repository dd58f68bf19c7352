// What /proc says of a thread.
#pragma once

#include "record/sighting.h"

typedef struct {
  Target *target;
  int process_fd; // its /proc folder, which stays this process's even if the pid is used again
  pid_t tid;
} ProcThread;

// Leaves `throttles` 0. time_ns is 0 on failure, and where the kernel keeps no such counters.
Schedule procfs_schedule(const ProcThread *thread);
// Returns false for a thread that is gone or dying.
bool procfs_state(const ProcThread *thread, ThreadState *state, uint64_t *major_faults);
// The core that it last ran on, or -1.
int procfs_core(const ProcThread *thread);

enum { NO_SYSCALL = -1 };
typedef struct {
  bool is_running; // then nothing else is known
  long number;
  uint64_t arguments[3];
  uint64_t sp;
  uint64_t pc;
} SyscallState;

// Needs the right to trace the thread. On failure errno says why.
bool procfs_syscall(const ProcThread *thread, SyscallState *state);
// Whether the call is made by an instruction of the program's own, which no hook can see.
bool procfs_is_outside_libc(const ProcThread *thread, const SyscallState *call);
bool procfs_has_tracer(const ProcThread *thread);

// Signal N is bit N - 1.
typedef struct {
  uint64_t blocked, ignored, handled;
  bool is_uninterruptible;
} ThreadSignals;
bool procfs_signals(const ProcThread *thread, ThreadSignals *signals);

// Of pid_t; empty for a process that has gone.
GArray *procfs_threads(int process_fd);
bool procfs_may_have_children(const ProcThread *thread);

// Our id for the thread that a process in another pid namespace knows by inner_tid; 0 when it has none.
pid_t procfs_outer_tid(int process_fd, pid_t inner_tid);

// Opens the cpu.stat of the nearest cgroup that puts a quota on the process. Returns -1 when none does.
int procfs_open_quota(int process_fd);
uint64_t procfs_throttles(int quota_fd);
