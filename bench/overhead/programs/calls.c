// calls PAIRS: times calls through the hooks and straight into libc, in alternating batches in one process.
// Each pair of batches prints `NAME BARE_NS HOOKED_NS`, for one call.
#include "clock.h"

#include <dlfcn.h>
#include <err.h>
#include <gnu/lib-names.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

// A batch has to end before the recorder takes it for the start of a block.
enum { BATCH = 500, SETTLING_WAITS = 50 };
enum { BARE, HOOKED, WRAPPED, WAY_COUNT };

typedef struct {
  __typeof__(epoll_wait) *epoll_wait;
  __typeof__(read) *read;
  __typeof__(write) *write;
} Calls;

typedef struct {
  const char *name;
  void (*step)(const Calls *calls);
  int calls_per_step;
  int way; // compared with BARE
} Case;

static Calls ways[WAY_COUNT];
static int loop, sockets[2], blocking_sockets[2];
static long pairs;

static void iterate(const Calls *calls) {
  struct epoll_event event;
  if (calls->epoll_wait(loop, &event, 1, 0) != 0)
    err(1, "epoll_wait");
}

static void transfer(const Calls *calls) {
  char byte = 0;
  if (calls->write(sockets[0], &byte, 1) != 1 || calls->read(sockets[1], &byte, 1) != 1)
    err(1, "transfer");
}

// The cheapest call there is, so that a nanosecond shows.
static void read_nothing(const Calls *calls) {
  char byte;
  if (calls->read(sockets[1], &byte, 0) != 0)
    err(1, "read");
}

// The hook has to see this one return, to mend it if a stop has cut it short.
static void read_nothing_blocking(const Calls *calls) {
  char byte;
  if (calls->read(blocking_sockets[0], &byte, 0) != 0)
    err(1, "read");
}

// The least that a hook can do if it is to see the call return. After a system call, that return is mispredicted.
static ssize_t wrapped_read(int fd, void *buffer, size_t size) {
  ssize_t result = ways[BARE].read(fd, buffer, size);
  __asm__ volatile("");
  return result;
}

static double time_batch(const Case *subject, const Calls *calls) {
  uint64_t start_ns = now_ns();
  for (int step = 0; step < BATCH / subject->calls_per_step; step++)
    subject->step(calls);
  return (double)(now_ns() - start_ns) / BATCH;
}

static void time_pair(const Case *subject, long pair) {
  double call_ns[WAY_COUNT];
  int first = pair % 2 ? BARE : subject->way, second = pair % 2 ? subject->way : BARE;
  call_ns[first] = time_batch(subject, &ways[first]);
  call_ns[second] = time_batch(subject, &ways[second]);
  printf("%s %.3f %.3f\n", subject->name, call_ns[BARE], call_ns[subject->way]);
}

static void *run_elsewhere(void *unused) {
  for (long pair = 0; pair < pairs; pair++) {
    time_pair(&(Case){"elsewhere", read_nothing, 1, HOOKED}, pair);
    time_pair(&(Case){"blocking", read_nothing_blocking, 1, HOOKED}, pair);
    time_pair(&(Case){"wrapper", read_nothing, 1, WRAPPED}, pair);
  }
  return unused;
}

static void run_on_loop(const Case *subject) {
  for (long pair = 0; pair < pairs; pair++) {
    iterate(&ways[HOOKED]);
    time_pair(subject, pair);
  }
}

static Calls calls_of(void *library) {
  return (Calls){dlsym(library, "epoll_wait"), dlsym(library, "read"), dlsym(library, "write")};
}

int main(int argc, char **argv) {
  if (argc != 2)
    errx(2, "usage: calls PAIRS");
  pairs = strtol(argv[1], NULL, 10);
  ways[BARE] = calls_of(dlopen(LIBC_SO, RTLD_NOW));
  ways[HOOKED] = calls_of(RTLD_DEFAULT);
  ways[WRAPPED].read = wrapped_read;
  if (ways[BARE].epoll_wait == ways[HOOKED].epoll_wait || ways[BARE].read == ways[HOOKED].read)
    errx(1, "the library is not loaded");

  struct epoll_event event = {.events = EPOLLIN};
  loop = epoll_create1(0);
  if (socketpair(AF_UNIX, SOCK_STREAM, 0, blocking_sockets) < 0)
    err(1, "socketpair");
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, sockets) ||
      epoll_ctl(loop, EPOLL_CTL_ADD, sockets[0], &event))
    err(1, "sockets");
  for (int wait = 0; wait < SETTLING_WAITS; wait++)
    epoll_wait(loop, &event, 1, 10);

  run_on_loop(&(Case){"iteration", iterate, 1, HOOKED});
  run_on_loop(&(Case){"transfer", transfer, 2, HOOKED});

  pthread_t thread;
  pthread_create(&thread, NULL, run_elsewhere, NULL);
  while (pthread_tryjoin_np(thread, NULL))
    epoll_wait(loop, &event, 1, 100);
  return 0;
}
