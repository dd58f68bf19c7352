// Calls that replace the process's program.
#include "preload/hooks/execs.h"

#include <fcntl.h>
#include <stdarg.h>
#include <unistd.h>

#include "common/system.h"
#include "preload/children.h"
#include "preload/process.h"

// A set-uid program that starts while a thread is seized runs without its privilege, so an exec waits out any stop.
// Returns what to give to exec_fails.
static SharedProcess *exec_begins(void) {
  SharedProcess *shared = process_is_vfork_child() ? NULL : process_state.shared;
  if (shared) {
    shared->exec_ns = monotonic_ns();
    process_wait_out_stop(shared);
  }
  return shared;
}

static int exec_fails(SharedProcess *shared) {
  if (shared)
    shared->exec_ns = 0;
  return -1;
}

// `call` takes the variable `environment`, which this may change.
#define EXEC(folder_fd, file, folders, call)                                                                           \
  ({                                                                                                                   \
    Child child = {file, folders, folder_fd, argv, environment, .is_spawned = false};                                  \
    ChildPlan plan = children_announce(&child);                                                                        \
    char *room[plan.room];                                                                                             \
    environment = children_environment(&child, &plan, room);                                                           \
    SharedProcess *shared = exec_begins();                                                                             \
    call;                                                                                                              \
    exec_fails(shared);                                                                                                \
  })

long exec_by_number(SystemCallFunction *real, long number, long a, long b, long c, long d, long e) {
  Words argv = (Words)(number == SYS_execve ? b : c), environment = (Words)(number == SYS_execve ? c : d);
  if (number == SYS_execve)
    return EXEC(AT_FDCWD, (const char *)a, NULL, real(number, a, b, (long)environment, 0, 0, 0));
  return EXEC((int)a, (const char *)b, NULL, real(number, a, b, c, (long)environment, e, 0));
}

#define EXECS(name, folder_fd, file, folders, parameters, arguments)                                                   \
  HOOK(int, name, parameters) {                                                                                        \
    return EXEC(folder_fd, file, folders, PASS_ON(name, arguments));                                                   \
  }

// clang-format off
EXECS(execve, AT_FDCWD, path, NULL, (const char *path, Words argv, Words environment), (path, argv, environment))
EXECS(execvpe, AT_FDCWD, file, children_search_path(), (const char *file, Words argv, Words environment),
      (file, argv, environment))
EXECS(fexecve, fd, "", NULL, (int fd, Words argv, Words environment), (fd, argv, environment))
EXECS(execveat, folder, path, NULL, (int folder, const char *path, Words argv, Words environment, int flags),
      (folder, path, argv, environment, flags))
// clang-format on

// The rest reach the kernel without passing the hooks above, so they are put in terms of them.
EXPORT int hook_execv(const char *path, Words argv) __asm__("execv");
int hook_execv(const char *path, Words argv) {
  return hook_execve(path, argv, environ);
}

EXPORT int hook_execvp(const char *file, Words argv) __asm__("execvp");
int hook_execvp(const char *file, Words argv) {
  return hook_execvpe(file, argv, environ);
}

static int exec_list(__typeof__(hook_execve) *exec, const char *file, const char *first, va_list rest,
                     bool has_environment) {
  size_t count = 1;
  va_list counted;
  va_copy(counted, rest);
  for (const char *word = first; word; word = va_arg(counted, const char *))
    count++;
  va_end(counted);
  char *argv[count];
  argv[0] = (char *)first;
  for (size_t i = 1; i < count; i++)
    argv[i] = va_arg(rest, char *);
  return exec(file, argv, has_environment ? va_arg(rest, Words) : environ);
}

#define EXECS_LIST(name, exec, has_environment)                                                                        \
  EXPORT int hook_##name(const char *file, const char *first, ...) __asm__(#name);                                     \
  int hook_##name(const char *file, const char *first, ...) {                                                          \
    va_list rest;                                                                                                      \
    va_start(rest, first);                                                                                             \
    int result = exec_list(exec, file, first, rest, has_environment);                                                  \
    va_end(rest);                                                                                                      \
    return result;                                                                                                     \
  }
EXECS_LIST(execl, hook_execve, false)
EXECS_LIST(execle, hook_execve, true)
EXECS_LIST(execlp, hook_execvpe, false)
