// A loop that makes next to no system calls of its own, so that a filter can deny any other. Exits with 0 when it has
// no child and no signal is pending.
#include <fcntl.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

static const char *read_file(const char *path) {
  static char text[4096];
  int fd = open(path, O_RDONLY | O_CLOEXEC);
  ssize_t length = read(fd, text, sizeof text - 1);
  text[length > 0 ? length : 0] = 0;
  return text;
}

int main(void) {
  struct epoll_event event;
  int epoll_fd = epoll_create(1);
  for (int turn = 0; turn < 3; turn++)
    epoll_pwait(epoll_fd, &event, 1, 1, NULL);
  if (*read_file("/proc/thread-self/children"))
    return 3;
  return strstr(read_file("/proc/self/status"), "ShdPnd:\t0000000000000000") ? 0 : 4;
}
