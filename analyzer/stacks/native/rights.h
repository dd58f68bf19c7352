// Lets one thread of a root recorder act as another user. Does nothing in a recorder that is not root.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

// Groups beyond these are left out, which can only deny more.
enum { MAX_GROUPS = 64 };

typedef struct {
  uid_t uid;
  gid_t gid;
  gid_t groups[MAX_GROUPS];
  int group_count;
} Identity;

// Reads the effective ids from the text of /proc/PID/status.
bool identity_parse(const char *status, Identity *identity);

// For a recorder whose seccomp filter would kill it for a change of ids. Call it before any thread has started.
void rights_keep_own_ids(void);

bool rights_are_root(void);
bool rights_may_trace_all(void); // CAP_SYS_PTRACE
// Whether tracing another user's process takes that user's ids: true of root without CAP_SYS_PTRACE.
bool rights_needed_to_trace(void);

// These calls nest, and the outermost decides. NULL keeps the recorder's own ids. Both keep errno.
void rights_begin_tracing(const Identity *identity);
void rights_end_tracing(void);

// For opening files. Returns false when the recorder would keep more rights than that user has. End it either way.
bool rights_begin_files(const Identity *identity);
void rights_end_files(void);
