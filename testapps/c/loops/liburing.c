#include <liburing.h>

#include "../planted.h"

int main(int argc, char **argv) {
  planted_prepare(argc, argv);
  struct io_uring ring;
  if (io_uring_queue_init(8, &ring, 0) < 0)
    return 77; // the kernel or a sandbox has turned io_uring off
  struct __kernel_timespec tick = {0, TICK_MS * 1000000L};
  do {
    io_uring_prep_timeout(io_uring_get_sqe(&ring), &tick, 0, 0);
    io_uring_submit_and_wait(&ring, 1);
    io_uring_cq_advance(&ring, 1);
  } while (planted_tick());
  io_uring_queue_exit(&ring);
  return 0;
}
