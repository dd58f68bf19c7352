// Forks, execs and exits.
#include <sched.h>
#include <stdarg.h>
#include <unistd.h>

#include "common/environment.h"
#include "common/system.h"
#include "common/text.h"
#include "preload/call.h"
#include "preload/children.h"
#include "preload/hooks/descriptors.h"

typedef char *const *Words;

// The recorder stays for a child that has shown no loop yet, as a daemon's parent exits first.
HOOK(pid_t, fork, (void)) {
  pid_t child = REAL(fork)();
  if (child > 0)
    process_tell(MESSAGE_CHILD, child);
  return child;
}

// Its fork passes no hook, and its parent never returns.
HOOK(int, daemon, (int keeps_folder, int keeps_output)) {
  process_tell(MESSAGE_DETACHING, 0);
  int result = REAL(daemon)(keeps_folder, keeps_output);
  if (result == 0) {
    descriptors_forget(STDIN_FILENO, STDERR_FILENO);
    process_tell(MESSAGE_STARTED, 0);
  }
  return result;
}

// The recorder's socket belongs to one network namespace, so the last word goes on a connection made beforehand.
#define MOVES(name, may_leave_network, parameters, arguments)                                                          \
  HOOK(int, name, parameters) {                                                                                        \
    int connection = settings.is_recorded && (may_leave_network) ? session_connect(&settings.session) : -1;            \
    int result = PASS_ON(name, arguments);                                                                             \
    if (connection >= 0)                                                                                               \
      process_check_reach(connection);                                                                                 \
    return result;                                                                                                     \
  }
MOVES(unshare, flags &CLONE_NEWNET, (int flags), (flags))
MOVES(setns, !kinds || kinds & CLONE_NEWNET, (int fd, int kinds), (fd, kinds))

static const char *search_path(void) {
  const char *path = environment_get(environ, "PATH");
  return path ? path : "/bin:/usr/bin";
}

#define SPAWNS(name, folders)                                                                                          \
  HOOK_FROM(false, POSIX_SPAWN_VERSION, int, name,                                                                     \
            (pid_t * child, const char *file, void *actions, void *attributes, Words argv, Words environment)) {       \
    char *room[children_room(environment)];                                                                            \
    pid_t unwanted = 0;                                                                                                \
    child = child ? child : &unwanted;                                                                                 \
    environment = children_prepare((Child){file, folders, argv, true}, environment, room);                             \
    int error = TIMED("posix_spawn", waiting_for(WAITS_FOR_CHILD), false,                                              \
                      REAL(name)(child, file, actions, attributes, argv, environment));                                \
    if (!error && settings.is_recorded)                                                                                \
      session_send(&settings.session, MESSAGE_CHILD, *child, text_base_name(file), NO_ATTACHMENT);                     \
    return error;                                                                                                      \
  }
SPAWNS(posix_spawn, NULL)
SPAWNS(posix_spawnp, search_path())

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

#define EXECS(name, file, folders, parameters, arguments)                                                              \
  HOOK(int, name, parameters) {                                                                                        \
    char *room[children_room(environment)];                                                                            \
    environment = children_prepare((Child){file, folders, argv, false}, environment, room);                            \
    SharedProcess *shared = exec_begins();                                                                             \
    PASS_ON(name, arguments);                                                                                          \
    return exec_fails(shared);                                                                                         \
  }

// clang-format off
EXECS(execve, path, NULL, (const char *path, Words argv, Words environment), (path, argv, environment))
EXECS(execvpe, file, search_path(), (const char *file, Words argv, Words environment), (file, argv, environment))
EXECS(fexecve, "", NULL, (int fd, Words argv, Words environment), (fd, argv, environment))
EXECS(execveat, path, NULL, (int folder, const char *path, Words argv, Words environment, int flags),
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

// What follows is shutdown. The library's destructor does the rest, after the program's exit handlers.
HOOK(void, exit, (int status)) {
  if (!process_is_vfork_child())
    loop_leave();
  REAL(exit)(status);
}

#define EXITS_AT_ONCE(name)                                                                                            \
  HOOK(void, name, (int status)) {                                                                                     \
    process_leave();                                                                                                   \
    REAL(name)(status);                                                                                                \
  }
EXITS_AT_ONCE(_exit)
EXITS_AT_ONCE(_Exit)
