#include "common/endpoint.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "common/system.h"
#include "common/text.h"

FdKind endpoint_kind(unsigned mode) {
  if (S_ISSOCK(mode))
    return FD_SOCKET;
  if (S_ISFIFO(mode))
    return FD_PIPE;
  if (S_ISCHR(mode))
    return FD_TERMINAL;
  return mode & S_IFMT ? FD_FILE : FD_EVENT;
}

static void name_internet_address(char *text, size_t size, int family, const void *host, in_port_t port) {
  char digits[INET6_ADDRSTRLEN];
  text_copy(text, size, family == AF_INET6 ? "[" : "");
  text_append(text, size, inet_ntop(family, host, digits, sizeof digits));
  text_append(text, size, family == AF_INET6 ? "]:" : ":");
  text_append_number(text, size, ntohs(port));
}

void endpoint_name_address(char *text, size_t size, const struct sockaddr *address, socklen_t length) {
  union {
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
    struct sockaddr_un local;
    char terminated[sizeof(struct sockaddr_un) + 1];
  } copy;
  memset(&copy, 0, sizeof copy);
  if (address)
    memcpy(&copy, address, length < sizeof copy.local ? length : sizeof copy.local);
  if (copy.v4.sin_family == AF_INET)
    name_internet_address(text, size, AF_INET, &copy.v4.sin_addr, copy.v4.sin_port);
  else if (copy.v6.sin6_family == AF_INET6)
    name_internet_address(text, size, AF_INET6, &copy.v6.sin6_addr, copy.v6.sin6_port);
  else
    text_copy(text, size, copy.local.sun_family == AF_UNIX && *copy.local.sun_path ? copy.local.sun_path : "socket");
}

void endpoint_name_peer(char *text, size_t size, int socket_fd) {
  struct sockaddr_storage address = {0};
  socklen_t length = sizeof address;
  SYSTEM_CALL(getpeername, socket_fd, &address, &length);
  endpoint_name_address(text, size, (struct sockaddr *)&address, length);
}

void endpoint_name(char *text, size_t size, const char *process, int fd, FdKind kind) {
  static const char *const KIND_NAMES[FD_KIND_COUNT] = {"fd", "file", "pipe", "terminal", "socket", "socket", "fd"};
  static const char ANONYMOUS[] = "anon_inode:[";
  char link[64];
  text_copy(link, sizeof link, process);
  text_append(link, sizeof link, "/fd/");
  text_append_number(link, sizeof link, (uint64_t)fd);
  long length = SYSTEM_CALL(readlinkat, AT_FDCWD, link, text, size - 1);
  text[length > 0 ? length : 0] = 0;
  if (*text == '/')
    return;
  if (text_starts_with(text, ANONYMOUS)) {
    text[strcspn(text, "]")] = 0;
    memmove(text, text + strlen(ANONYMOUS), strlen(text) - strlen(ANONYMOUS) + 1);
    return;
  }
  text_copy(text, size, KIND_NAMES[kind]);
  // The numbers of other fds change from call to call, and would split one target into many.
  if (fd <= 2) {
    text_append(text, size, " on fd ");
    text_append_number(text, size, (uint64_t)fd);
  }
}
