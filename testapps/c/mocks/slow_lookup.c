// Preload it after the library: a getaddrinfo that takes 120 ms, asks no server and finds nothing.
#include <netdb.h>
#include <unistd.h>

int getaddrinfo(const char *host, const char *service, const struct addrinfo *hints, struct addrinfo **found) {
  (void)host, (void)service, (void)hints, (void)found;
  usleep(120000);
  return EAI_NONAME;
}
