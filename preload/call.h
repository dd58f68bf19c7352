// Marks and times a call that can block, on a thread that is inside a loop's stretch.
#pragma once

#include <errno.h>

#include "preload/loop.h"

// What a call is made on.
typedef struct {
  bool is_skipped;   // it cannot wait
  uint8_t waits_for; // WaitsFor; FD_UNKNOWN when the fd's own flags decide whether it waits
  int fd;            // or -1
  const char *path;  // or a host name
  const struct sockaddr *address;
  socklen_t address_length;
} Subject;

INLINE Subject on_fd(int fd) {
  return (Subject){.is_skipped = fd_state(fd).never_waits, .fd = fd};
}

INLINE Subject on_lock_of(int fd) {
  return (Subject){.waits_for = WAITS_FOR_LOCK, .fd = fd};
}

INLINE Subject on_path(const char *path) {
  return (Subject){.waits_for = FD_FILE, .fd = -1, .path = path};
}

INLINE Subject waiting_for(unsigned what) {
  return (Subject){.waits_for = (uint8_t)what, .fd = -1};
}

INLINE Subject unless(bool cannot_wait, Subject subject) {
  subject.is_skipped |= cannot_wait;
  return subject;
}

// Returns false when the call is not to be timed. Then call_ends must not follow.
bool call_begins(SharedThread *slot, const CallName *name, Subject subject, const FrameRecord *frame);
// Keeps errno.
void call_ends(const FrameRecord *frame, bool has_failed);

// The body of a hook: makes the call and gives its result, timed where it is on a loop. `failed` may use `result`.
#define TIMED(label, subject, failed, call)                                                                            \
  ({                                                                                                                   \
    static const CallName call_name = {label};                                                                         \
    SharedThread *call_slot = thread_slot();                                                                           \
    bool is_timed = false;                                                                                             \
    if (call_slot) {                                                                                                   \
      Subject call_subject = subject;                                                                                  \
      is_timed = !call_subject.is_skipped && call_begins(call_slot, &call_name, call_subject, HOOK_FRAME);             \
    }                                                                                                                  \
    __auto_type result = call;                                                                                         \
    if (is_timed)                                                                                                      \
      call_ends(HOOK_FRAME, failed);                                                                                   \
    result;                                                                                                            \
  })
