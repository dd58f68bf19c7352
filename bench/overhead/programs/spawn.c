// spawn TIMES PROGRAM [ARGUMENT...]: runs a program again and again, and prints each run's nanoseconds.
#include "clock.h"

#include <err.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv) {
  if (argc < 3)
    errx(2, "usage: spawn TIMES PROGRAM [ARGUMENT...]");
  for (long times = strtol(argv[1], NULL, 10); times > 0; times--) {
    uint64_t start_ns = now_ns();
    pid_t child;
    int status;
    if (posix_spawn(&child, argv[2], NULL, NULL, argv + 2, environ) || waitpid(child, &status, 0) < 0 || status)
      errx(1, "%s failed", argv[2]);
    printf("%lu\n", now_ns() - start_ns);
  }
  return 0;
}
