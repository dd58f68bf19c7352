// Mends the calls that a stop of another thread has cut short.
//
// While the recorder has seized a thread, the kernel no longer discards a signal that the process ignores. It wakes
// some other thread with it, whose call then fails with EINTR or transfers too little, though no handler has run.
#pragma once

#include <errno.h>
#include <sys/types.h>
#include <sys/uio.h>

#include "common/arch.h"
#include "preload/hook.h"

// Whether the call that has just returned to a hook, whose stack pointer is sp, met a stop and no signal handler.
// Call it before anything else has used the stack. `real` is NULL for a raw system call.
bool mend_is_due(char *sp, const Real *real);
#define MEND_IS_DUE(name) mend_is_due(stack_pointer(), &real_##name)

// Makes a call, again if a stop interrupted it.
#define UNINTERRUPTED(name, arguments)                                                                                 \
  ({                                                                                                                   \
    __auto_type attempt = PASS_ON(name, arguments);                                                                    \
    while (UNLIKELY(attempt < 0) && errno == EINTR && MEND_IS_DUE(name))                                               \
      attempt = PASS_ON(name, arguments);                                                                              \
    attempt;                                                                                                           \
  })

// Writes what a blocking write has left, and returns the new total. `flags` are those of a send.
ssize_t mend_write(int fd, const struct iovec *parts, size_t part_count, int flags, ssize_t written);

INLINE bool mend_is_short(const struct iovec *parts, size_t part_count, ssize_t written) {
  size_t size = 0;
  for (size_t i = 0; i < part_count; i++)
    size += parts[i].iov_len;
  return (size_t)written < size;
}

// Makes a write, and finishes it if a stop cut it short. The parts are read only after the kernel has accepted them.
#define WRITTEN_WHOLE(fd, parts, part_count, flags, name, arguments)                                                   \
  ({                                                                                                                   \
    ssize_t written = UNINTERRUPTED(name, arguments);                                                                  \
    if (written > 0 && UNLIKELY(mend_is_short(parts, part_count, written)) && MEND_IS_DUE(name))                       \
      written = mend_write(fd, parts, part_count, flags, written);                                                     \
    written;                                                                                                           \
  })
