// The system calls that a loop is likely to be found in.
#pragma once

#include <stdbool.h>

typedef enum {
  SUBJECT_NONE,
  SUBJECT_FD,
  SUBJECT_LOCKED_FD,
  SUBJECT_CLOSED_FD,
  SUBJECT_FIRST_PATH,
  SUBJECT_SECOND_PATH,
  SUBJECT_POLLED
} SyscallSubject;

typedef struct {
  long number;
  const char *name;
  SyscallSubject subject;
  unsigned waits_for; // WaitsFor, where there is no subject to tell
  bool survives_stop; // the kernel resumes it with its deadline kept, and nothing half done
} Syscall;

// NULL for one that is not in the table.
const Syscall *syscalls_find(long number);
