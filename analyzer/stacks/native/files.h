// Files whose names come from the watched program, and so may be anything.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>

static inline int64_t timespec_us(struct timespec time) {
  return time.tv_sec * 1000000 + time.tv_nsec / 1000;
}

// Opens what an O_PATH fd stands for, if it is a regular file: opening a FIFO blocks, and opening a device has
// effects. Returns -1 on failure, and for -1.
int file_open_located(int located_fd);
// The same by path, with the caller's rights.
int file_open_regular(const char *path);

// Where an open file lies now; NULL when that is not known.
char *file_path(int fd);

// All or nothing.
bool file_read(int fd, uint64_t offset, void *buffer, size_t size);

// Accepts -1, and keeps errno.
void file_close(int fd);
