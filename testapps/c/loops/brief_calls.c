// `brief_calls CALL MICROSECONDS`: four blocks that compute for that long between one brief call and the next.
// Prints the calls' share of the time, by its own clock.
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "../planted.h"

enum { BLOCKS = 4, BLOCK_MS = 300, CALIBRATION_TURNS = 100000 };

static FILE *sink;

NAMED static void price_order(long turns) {
  for (volatile long turn = 0; turn < turns; turn++) {
  }
}

NAMED static void log_order(const char *call) {
  int fd = -1;
  if (!strcmp(call, "stdio")) // libc's own write passes no hook
    fputc('x', sink);
  else if (!strcmp(call, "socket"))
    close(socket(AF_INET, SOCK_STREAM, 0));
  else if (!strcmp(call, "reopen"))
    fd = open("/dev/null", O_WRONLY);
  else if (write(fileno(sink), "x", 1) != 1)
    abort();
  if (fd >= 0 && (write(fd, "x", 1) != 1 || close(fd) < 0))
    abort();
  __asm__ volatile(""); // a tail call would leave this function off the stack
}

static long turns_for(double microseconds) {
  double fastest_ms = BLOCK_MS;
  for (int i = 0; i < 20; i++) {
    double start_ms = planted_now_ms();
    price_order(CALIBRATION_TURNS);
    double ms = planted_now_ms() - start_ms;
    fastest_ms = ms < fastest_ms ? ms : fastest_ms;
  }
  return (long)(microseconds / 1000 / fastest_ms * CALIBRATION_TURNS);
}

int main(int argc, char **argv) {
  if (argc < 3)
    return 2;
  long turns = turns_for(strtod(argv[2], NULL));
  sink = fopen("/dev/null", "w");
  setvbuf(sink, NULL, _IONBF, 0);
  int loop = epoll_create1(0);
  double calling_ms = 0, computing_ms = 0;
  for (int block = 0; block < BLOCKS; block++) {
    epoll_wait(loop, &(struct epoll_event){0}, 1, 30);
    for (double now_ms = planted_now_ms(), end_ms = now_ms + BLOCK_MS; now_ms < end_ms;) {
      price_order(turns);
      double middle_ms = planted_now_ms();
      log_order(argv[1]);
      double after_ms = planted_now_ms();
      // A turn in which the thread lost its core says nothing of the shares.
      if (after_ms - now_ms < 0.2) {
        computing_ms += middle_ms - now_ms;
        calling_ms += after_ms - middle_ms;
      }
      now_ms = after_ms;
    }
  }
  epoll_wait(loop, &(struct epoll_event){0}, 1, 30);
  printf("truth {\"calling\": %.3f}\n", calling_ms / (calling_ms + computing_ms));
  return 0;
}
