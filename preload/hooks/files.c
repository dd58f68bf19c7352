// Calls on paths, and calls on open files other than reads and writes.
#include <stdio.h>
#include <sys/file.h>

#include "preload/call.h"

#define ON_PATH(name, label, parameters, arguments)                                                                    \
  HOOK_UNLESS(!thread_slot(), int, name, parameters, arguments) {                                                      \
    return TIMED(label, on_path(path), result < 0, PASS_ON(name, arguments));                                          \
  }

// The mode is passed on whether or not the caller gave one: it is a register either way.
#define OPENS(name, parameters, arguments)                                                                             \
  HOOK(int, name, parameters) {                                                                                        \
    int fd = TIMED("open", on_path(path), result < 0, PASS_ON(name, arguments));                                       \
    fd_renew(fd, (FdState){0});                                                                                        \
    return fd;                                                                                                         \
  }

#define OPENS_STREAM(name)                                                                                             \
  HOOK(FILE *, name, (const char *path, const char *mode)) {                                                           \
    FILE *stream = TIMED("fopen", on_path(path), !result, REAL(name)(path, mode));                                     \
    fd_renew(stream ? stream->_fileno : -1, (FdState){0});                                                             \
    return stream;                                                                                                     \
  }

#define ON_FD(name, label, parameters, arguments)                                                                      \
  HOOK_UNLESS(!thread_slot(), int, name, parameters, arguments) {                                                      \
    return TIMED(label, on_fd(fd), false, PASS_ON(name, arguments));                                                   \
  }

typedef const char *Path;

// clang-format off
OPENS(open, (Path path, int flags, mode_t mode), (path, flags, mode))
OPENS(open64, (Path path, int flags, mode_t mode), (path, flags, mode))
OPENS(__open_2, (Path path, int flags), (path, flags))
OPENS(__open64_2, (Path path, int flags), (path, flags))
OPENS(openat, (int folder, Path path, int flags, mode_t mode), (folder, path, flags, mode))
OPENS(openat64, (int folder, Path path, int flags, mode_t mode), (folder, path, flags, mode))
OPENS(__openat_2, (int folder, Path path, int flags), (folder, path, flags))
OPENS(__openat64_2, (int folder, Path path, int flags), (folder, path, flags))
OPENS(creat, (Path path, mode_t mode), (path, mode))
OPENS(creat64, (Path path, mode_t mode), (path, mode))
OPENS_STREAM(fopen)
OPENS_STREAM(fopen64)

ON_PATH(stat, "stat", (Path path, void *status), (path, status))
ON_PATH(stat64, "stat", (Path path, void *status), (path, status))
ON_PATH(__xstat, "stat", (int version, Path path, void *status), (version, path, status))
ON_PATH(__xstat64, "stat", (int version, Path path, void *status), (version, path, status))
ON_PATH(lstat, "lstat", (Path path, void *status), (path, status))
ON_PATH(lstat64, "lstat", (Path path, void *status), (path, status))
ON_PATH(__lxstat, "lstat", (int version, Path path, void *status), (version, path, status))
ON_PATH(__lxstat64, "lstat", (int version, Path path, void *status), (version, path, status))
ON_PATH(fstatat, "stat", (int folder, Path path, void *status, int flags), (folder, path, status, flags))
ON_PATH(fstatat64, "stat", (int folder, Path path, void *status, int flags), (folder, path, status, flags))
ON_PATH(statx, "stat", (int folder, Path path, int flags, unsigned mask, void *status),
        (folder, path, flags, mask, status))
ON_PATH(access, "access", (Path path, int mode), (path, mode))
ON_PATH(mkdir, "mkdir", (Path path, mode_t mode), (path, mode))
ON_PATH(rmdir, "rmdir", (Path path), (path))
ON_PATH(unlink, "unlink", (Path path), (path))
ON_PATH(unlinkat, "unlink", (int folder, Path path, int flags), (folder, path, flags))
ON_PATH(rename, "rename", (Path path, Path new_path), (path, new_path))

ON_FD(fsync, "fsync", (int fd), (fd))
ON_FD(fdatasync, "fdatasync", (int fd), (fd))
ON_FD(ftruncate, "ftruncate", (int fd, off_t size), (fd, size))
ON_FD(ftruncate64, "ftruncate", (int fd, off_t size), (fd, size))
// clang-format on

HOOK(int, flock, (int fd, int operation)) {
  return TIMED("flock", unless(operation & (LOCK_NB | LOCK_UN), on_lock_of(fd)), false, REAL(flock)(fd, operation));
}

// stdio's own writes pass no hook, and a flush is where a logger makes them.
HOOK(int, fflush, (FILE * stream)) {
  return TIMED("fflush", on_fd(stream ? stream->_fileno : -1), false, REAL(fflush)(stream));
}
