// load PORT CONNECTIONS REQUEST REPLY_END: keeps a request in flight on each connection to a server on loopback.
// For each number on stdin, it does so for that many milliseconds and prints `REQUESTS ELAPSED_NS`.
#include "clock.h"

#include <arpa/inet.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_CONNECTIONS = 256, REPLY_TIMEOUT_S = 30 };

static int connections[MAX_CONNECTIONS];
static long connection_count;
static const char *request, *reply_end;

static int connect_to(long port) {
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  struct timeval timeout = {.tv_sec = REPLY_TIMEOUT_S};
  int fd = socket(AF_INET, SOCK_STREAM, 0);
  if (setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout) ||
      connect(fd, (struct sockaddr *)&address, sizeof address))
    err(1, "connect");
  return fd;
}

static void ask(int fd) {
  if (write(fd, request, strlen(request)) < 0)
    err(1, "write");
}

static void await_reply(int fd) {
  char reply[4096];
  size_t size = 0, end_size = strlen(reply_end);
  while (size < end_size || memcmp(reply + size - end_size, reply_end, end_size) != 0) {
    ssize_t got = read(fd, reply + size, sizeof reply - size);
    if (got <= 0)
      errx(1, "unexpected reply: %.*s", (int)size, reply);
    size += got;
  }
}

static void run_slice(uint64_t duration_ns) {
  uint64_t start_ns = now_ns();
  long requests = connection_count;
  for (long i = 0; i < connection_count; i++)
    ask(connections[i]);
  for (; now_ns() - start_ns < duration_ns; requests += connection_count)
    for (long i = 0; i < connection_count; i++) {
      await_reply(connections[i]);
      ask(connections[i]);
    }
  for (long i = 0; i < connection_count; i++)
    await_reply(connections[i]);
  printf("%ld %lu\n", requests, now_ns() - start_ns);
  fflush(stdout);
}

int main(int argc, char **argv) {
  if (argc != 5)
    errx(2, "usage: load PORT CONNECTIONS REQUEST REPLY_END");
  connection_count = strtol(argv[2], NULL, 10);
  if (connection_count < 1 || connection_count > MAX_CONNECTIONS)
    errx(2, "CONNECTIONS is 1 to %d", MAX_CONNECTIONS);
  request = argv[3];
  reply_end = argv[4];
  for (long i = 0; i < connection_count; i++)
    connections[i] = connect_to(strtol(argv[1], NULL, 10));
  for (char line[32]; fgets(line, sizeof line, stdin);)
    run_slice(strtoul(line, NULL, 10) * NS_PER_MS);
  return 0;
}
