#include "record/watch/syscalls.h"

#include <glib.h>
#include <sys/syscall.h>

#include "preload/shared.h"

// clang-format off
#define ON(subject, name) {SYS_##name, #name, SUBJECT_##subject, FD_UNKNOWN, false}
#define WAITS(what, name) {SYS_##name, #name, SUBJECT_NONE, what, false}
#define SLEEPS(what, name) {SYS_##name, #name, SUBJECT_NONE, what, true}

static const Syscall SYSCALLS[] = {
    ON(FD, read), ON(FD, write), ON(FD, readv), ON(FD, writev), ON(FD, pread64), ON(FD, pwrite64), ON(FD, preadv),
    ON(FD, pwritev), ON(FD, preadv2), ON(FD, pwritev2), ON(FD, sendfile), ON(FD, splice), ON(FD, copy_file_range),
    ON(FD, recvfrom), ON(FD, recvmsg), ON(FD, recvmmsg), ON(FD, sendto), ON(FD, sendmsg), ON(FD, sendmmsg),
    ON(FD, connect), ON(FD, accept), ON(FD, accept4),
    ON(FD, fsync), ON(FD, fdatasync), ON(FD, sync_file_range), ON(FD, syncfs), ON(FD, ftruncate), ON(FD, fallocate),
    ON(FD, getdents64), ON(LOCKED_FD, flock), ON(LOCKED_FD, fcntl), ON(FD, ioctl), ON(FD, fstat),
    ON(SECOND_PATH, openat), ON(SECOND_PATH, newfstatat), ON(SECOND_PATH, statx), ON(SECOND_PATH, unlinkat),
    ON(SECOND_PATH, mkdirat), ON(SECOND_PATH, renameat2), ON(SECOND_PATH, readlinkat), ON(SECOND_PATH, faccessat),
    ON(CLOSED_FD, close), WAITS(FD_FILE, sync), WAITS(FD_FILE, msync), WAITS(FD_FILE, io_getevents),
    WAITS(FD_EVENT, epoll_pwait), WAITS(FD_EVENT, io_uring_enter), WAITS(FD_EVENT, pselect6),
    WAITS(WAITS_FOR_TIME, rt_sigtimedwait), WAITS(WAITS_FOR_TIME, rt_sigsuspend),
    WAITS(WAITS_FOR_LOCK, semtimedop), WAITS(WAITS_FOR_LOCK, semop), WAITS(FD_EVENT, epoll_pwait2),
    WAITS(WAITS_FOR_CHILD, clone), WAITS(FD_UNKNOWN, clone3), // glibc forks with the one, and makes threads with the other
    WAITS(FD_UNKNOWN, mmap), WAITS(FD_UNKNOWN, munmap), WAITS(FD_UNKNOWN, madvise), WAITS(FD_UNKNOWN, getrandom),
    SLEEPS(WAITS_FOR_TIME, nanosleep), SLEEPS(WAITS_FOR_TIME, clock_nanosleep), SLEEPS(WAITS_FOR_LOCK, futex),
    SLEEPS(WAITS_FOR_CHILD, wait4), SLEEPS(WAITS_FOR_CHILD, waitid),
    {SYS_ppoll, "ppoll", SUBJECT_POLLED, FD_UNKNOWN, false},
#ifdef SYS_open // newer processors lack the calls that have an *at form
    ON(FIRST_PATH, open), ON(FIRST_PATH, stat), ON(FIRST_PATH, lstat), ON(FIRST_PATH, unlink), ON(FIRST_PATH, rename),
    ON(FIRST_PATH, mkdir), ON(FIRST_PATH, rmdir), ON(FIRST_PATH, readlink), ON(FIRST_PATH, access),
    WAITS(FD_EVENT, epoll_wait), WAITS(FD_EVENT, select), WAITS(WAITS_FOR_CHILD, vfork), SLEEPS(WAITS_FOR_TIME, pause),
    {SYS_poll, "poll", SUBJECT_POLLED, FD_UNKNOWN, true},
#endif
};
// clang-format on

const Syscall *syscalls_find(long number) {
  for (size_t i = 0; i < G_N_ELEMENTS(SYSCALLS); i++)
    if (SYSCALLS[i].number == number)
      return &SYSCALLS[i];
  return NULL;
}
