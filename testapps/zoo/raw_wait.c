// raw_wait MAKER: a loop that waits by a system call of its own, until its input ends. MAKER, "libc" or "raw", makes
// the epoll fd. With "tool" it only makes one, and reads its input. With "syscall" it waits through libc's syscall().
#include <string.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/system.h"

int main(int argc, char **argv) {
  if (argc != 2)
    return 2;
  int loop = strcmp(argv[1], "raw") ? epoll_create1(0) : (int)SYSTEM_CALL(epoll_create1, 0);
  struct epoll_event event = {.events = EPOLLIN};
  SYSTEM_CALL(epoll_ctl, loop, EPOLL_CTL_ADD, STDIN_FILENO, &event);
  if (!strcmp(argv[1], "tool"))
    return (int)read(STDIN_FILENO, &event, 1);
  bool uses_libc = !strcmp(argv[1], "syscall");
  while ((uses_libc ? syscall(SYS_epoll_wait, loop, &event, 1, 50) : SYSTEM_CALL(epoll_wait, loop, &event, 1, 50)) <
         1) {
  }
  return 0;
}
