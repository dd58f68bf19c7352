// Names the call that a sample is inside, with its target and the cause that it stands for.
#pragma once

#include "record/watch/watch.h"

// since_ns is the start of the stretch: a child born after it may be what the call waits for.
Call calls_from_mark(const Watch *watch, const Mark *mark, uint64_t since_ns);
Call calls_from_syscall(const Watch *watch, const SyscallState *syscall, ThreadState state, uint64_t since_ns);

FdKind calls_fd_kind(const Watch *watch, int fd);
// Whether the library makes this call for itself.
bool calls_is_librarys_own(const Watch *watch, const SyscallState *syscall);

// Whether the kernel resumes this sleep after a stop, with its deadline kept.
bool calls_survives_stop(long syscall_number);
