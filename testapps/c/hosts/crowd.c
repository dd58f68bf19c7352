// `crowd threads|processes WAVES SIZE BLOCKS BLOCK_US`: runs waves of loops, each with blocks of its own, and waits
// for a line on stdin after each wave. Prints a dot for each block that has ended.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/wait.h>
#include <unistd.h>

static long blocks;
static long block_us;

static void *run_loop(void *unused) {
  struct epoll_event event;
  int epoll_fd = epoll_create1(0);
  epoll_wait(epoll_fd, &event, 1, 0);
  for (long i = 0; i < blocks; i++) {
    usleep((unsigned)block_us);
    epoll_wait(epoll_fd, &event, 1, 0);
    if (write(STDOUT_FILENO, ".", 1) != 1)
      exit(1);
  }
  close(epoll_fd);
  return unused;
}

static void run_threads(long count) {
  pthread_t threads[count];
  for (long i = 0; i < count; i++)
    pthread_create(&threads[i], NULL, run_loop, NULL);
  for (long i = 0; i < count; i++)
    pthread_join(threads[i], NULL);
}

static void run_processes(long count) {
  for (long i = 0; i < count; i++)
    if (fork() == 0)
      _exit(run_loop(NULL) != NULL);
  while (wait(NULL) > 0) {
  }
}

int main(int argc, char **argv) {
  if (argc != 6)
    return 2;
  blocks = strtol(argv[4], NULL, 10);
  block_us = strtol(argv[5], NULL, 10);
  for (long wave = strtol(argv[2], NULL, 10); wave > 0; wave--) {
    (strcmp(argv[1], "threads") ? run_processes : run_threads)(strtol(argv[3], NULL, 10));
    if (write(STDOUT_FILENO, "\n", 1) != 1)
      return 1;
    char line[16];
    if (!fgets(line, sizeof line, stdin))
      break;
  }
  return 0;
}
