// Preload it after the library: another guest, which fakes the time and wraps epoll_wait with a large frame.
#include <dlfcn.h>
#include <sys/epoll.h>
#include <time.h>

int clock_gettime(clockid_t clock, struct timespec *time) {
  int result = ((__typeof__(&clock_gettime))dlsym(RTLD_NEXT, "clock_gettime"))(clock, time);
  time->tv_sec += 86400;
  return result;
}

int epoll_wait(int fd, struct epoll_event *events, int room, int timeout_ms) {
  volatile char frame[2048];
  frame[0] = 0;
  return ((__typeof__(&epoll_wait))dlsym(RTLD_NEXT, "epoll_wait"))(fd, events, room, timeout_ms) + frame[0];
}
