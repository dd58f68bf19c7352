#include "stacks/native/files.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <sys/stat.h>
#include <unistd.h>

static char *link_to(int fd) {
  return g_strdup_printf("/proc/self/fd/%d", fd);
}

int file_open_located(int located_fd) {
  struct stat status;
  if (located_fd < 0 || fstat(located_fd, &status))
    return -1;
  if (!S_ISREG(status.st_mode)) {
    errno = EINVAL;
    return -1;
  }
  g_autofree char *path = link_to(located_fd);
  // O_NONBLOCK does not wait for a lease to be given up.
  return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

int file_open_regular(const char *path) {
  int located_fd = open(path, O_PATH | O_CLOEXEC);
  int fd = file_open_located(located_fd);
  file_close(located_fd);
  return fd;
}

char *file_path(int fd) {
  g_autofree char *link = link_to(fd);
  return g_file_read_link(link, NULL);
}

bool file_read(int fd, uint64_t offset, void *buffer, size_t size) {
  return pread(fd, buffer, size, (off_t)offset) == (ssize_t)size;
}

void file_close(int fd) {
  int saved_errno = errno;
  if (fd >= 0)
    close(fd);
  errno = saved_errno;
}
