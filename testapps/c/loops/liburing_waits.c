// A loop on one of the waits that came with liburing 2.8 and 2.9, which WAIT names. They are looked up when it runs, as
// the headers that it is built with may be older.
#include <dlfcn.h>
#include <liburing.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../planted.h"

enum { UNSUPPORTED = 77, PAGE = 4096, REGISTER_MEM_REGION = 34 };

typedef int MinimumWait(struct io_uring *, struct io_uring_cqe **, unsigned, struct __kernel_timespec *, unsigned,
                        sigset_t *);
typedef int RegisteredWait(struct io_uring *, struct io_uring_cqe **, unsigned, int);

// A page of zeros, whose first entry is a wait without a timeout.
static bool register_wait_arguments(const struct io_uring *ring) {
  void *page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  uint64_t region[8] = {(uint64_t)page, PAGE, 1 /* the program's memory */};
  uint64_t request[4] = {(uint64_t)region, 1 /* for waits */};
  return syscall(SYS_io_uring_register, ring->ring_fd, REGISTER_MEM_REGION, request, 1) == 0;
}

int main(int argc, char **argv) {
  planted_prepare(argc, argv);
  const char *name = getenv("WAIT") ?: "";
  void *wait = dlsym(RTLD_DEFAULT, name);
  bool is_registered = strstr(name, "_reg");
  struct io_uring ring;
  if (io_uring_queue_init(8, &ring, IORING_SETUP_R_DISABLED) < 0 || !register_wait_arguments(&ring) ||
      syscall(SYS_io_uring_register, ring.ring_fd, IORING_REGISTER_ENABLE_RINGS, NULL, 0) < 0)
    return UNSUPPORTED; // the kernel is older than 6.13, or io_uring is turned off
  struct __kernel_timespec tick = {0, TICK_MS * 1000000L};
  struct io_uring_cqe *event;
  do {
    io_uring_prep_timeout(io_uring_get_sqe(&ring), &tick, 0, 0);
    if (!strstr(name, "submit"))
      io_uring_submit(&ring);
    int result = is_registered ? ((RegisteredWait *)wait)(&ring, &event, 1, 0)
                               : ((MinimumWait *)wait)(&ring, &event, 1, &(struct __kernel_timespec){60, 0}, 100, NULL);
    if (result < 0)
      return 1;
    io_uring_cq_advance(&ring, 1);
  } while (planted_tick());
  return 0;
}
