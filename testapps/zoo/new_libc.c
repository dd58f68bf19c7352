// Stands in for the pidfd_spawn and pidfd_spawnp of glibc 2.39, which pass no hook on their way to the kernel.
#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

typedef int Spawn(int *child, const char *file, void *actions, void *attributes, char **argv, char **environment);

#define SPAWNS(name, libcs)                                                                                            \
  int name(int *pidfd, const char *file, void *actions, void *attributes, char **argv, char **environment) {           \
    Spawn *spawn = (Spawn *)dlsym(dlopen(LIBC_SO, RTLD_LAZY), #libcs);                                                 \
    int pid = 0, error = spawn(&pid, file, actions, attributes, argv, environment);                                    \
    if (!error)                                                                                                        \
      *pidfd = (int)syscall(SYS_pidfd_open, pid, 0);                                                                   \
    puts("the real " #name);                                                                                           \
    return error;                                                                                                      \
  }
SPAWNS(pidfd_spawn, posix_spawn)
SPAWNS(pidfd_spawnp, posix_spawnp)
