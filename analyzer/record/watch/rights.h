// What the recorder may do to a process, as far as its own settings and its seccomp filter go.
#pragma once

#include <stdbool.h>

typedef struct {
  bool may_read;           // process_vm_readv
  bool may_schedule;       // sched_setattr and sched_setaffinity
  const char *stop_barred; // why ptrace may not be used; NULL when it may
  const char *stop_remedy;
} Rights;

// A seccomp filter may kill rather than refuse, so each call is first tried in a child. Call it before any thread
// has started.
void rights_probe(void);
const Rights *rights(void);
