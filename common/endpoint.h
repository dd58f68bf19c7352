// What an fd is connected to, in words. Safe in a hook.
#pragma once

#include <stddef.h>
#include <sys/socket.h>

typedef enum {
  FD_UNKNOWN,
  FD_FILE,
  FD_PIPE,
  FD_TERMINAL, // or another character device
  FD_SOCKET,
  FD_LISTENER,
  FD_EVENT, // eventfd, timerfd, signalfd, inotify, epoll: what a loop is woken through
  FD_KIND_COUNT
} FdKind;

// From st_mode. A listener is not told from another socket.
FdKind endpoint_kind(unsigned mode);

// "127.0.0.1:5432", "[::1]:53", or a Unix socket's path; otherwise "socket".
void endpoint_name_address(char *text, size_t size, const struct sockaddr *address, socklen_t length);
void endpoint_name_peer(char *text, size_t size, int socket_fd);

// Names the fd of the process whose /proc folder is `process`: a path, "pipe on fd 1", or the kind of fd.
void endpoint_name(char *text, size_t size, const char *process, int fd, FdKind kind);
