// Calls that start a program in a new process. Inside libc they reach the kernel without passing another hook.
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wordexp.h>

#include "common/system.h"
#include "common/text.h"
#include "preload/call.h"
#include "preload/children.h"

#define SPAWN_PARAMETERS (int *child, const char *file, void *actions, void *attributes, Words argv, Words environment)
typedef int Spawn SPAWN_PARAMETERS;

// Returns 0 when it cannot be told.
static int pid_of(int pidfd) {
  static const char LABEL[] = "\nPid:";
  char path[64] = "/proc/self/fdinfo/", text[256];
  text_append_number(path, sizeof path, (uint64_t)pidfd);
  text_read_file(text, sizeof text, path);
  const char *line = strstr(text, LABEL);
  return line ? (int)strtoull(line + strlen(LABEL), NULL, 10) : 0;
}

typedef enum { GIVES_PID, GIVES_PIDFD } Gives;

// Part of each hook, so that its frame is the hook's.
INLINE int spawn(Spawn *real, Gives gives, int *given, Child child, void *actions, void *attributes) {
  int unwanted = 0;
  given = given || gives == GIVES_PIDFD ? given : &unwanted;
  ChildPlan plan = children_announce(&child);
  char *room[plan.room];
  Words environment = children_environment(&child, &plan, room);
  int error = TIMED("posix_spawn", waiting_for(WAITS_FOR_CHILD), false,
                    real(given, child.file, actions, attributes, child.argv, environment));
  if (!error && settings.is_recorded)
    children_note_spawn(&child, &plan, gives == GIVES_PID ? *given : given ? pid_of(*given) : 0);
  return error;
}

#define SPAWN(real, gives, folders)                                                                                    \
  spawn(real, gives, child, (Child){file, folders, AT_FDCWD, argv, environment, .is_spawned = true}, actions,          \
        attributes)

// Programs that were built for glibc before 2.15 call an older version, which also runs scripts that lack a #! line.
#define OLD_VERSION "GLIBC_2.2.5"
#define SPAWNS(name, folders)                                                                                          \
  HOOK_FROM(false, POSIX_SPAWN_VERSION, int, name, SPAWN_PARAMETERS) {                                                 \
    return SPAWN(REAL(name), GIVES_PID, folders);                                                                      \
  }                                                                                                                    \
  static Real real_old_##name __attribute__((section("loopspy_reals"), used)) = {NULL, #name, .version = OLD_VERSION}; \
  __asm__(".symver hook_old_" #name ", " #name "@" OLD_VERSION ", remove");                                            \
  EXPORT int hook_old_##name SPAWN_PARAMETERS {                                                                        \
    return SPAWN(REAL(old_##name), GIVES_PID, folders);                                                                \
  }
SPAWNS(posix_spawn, NULL)
SPAWNS(posix_spawnp, children_search_path())

// Before glibc 2.39 there is no pidfd_spawn, yet a program that looks for it finds the hook. So the hook must work.
// The fd that is held meanwhile shows, before the child starts, that there can be one for it.
static int spawn_and_open_pidfd(Spawn *hook, int *pidfd, const char *file, void *actions, void *attributes, Words argv,
                                Words environment) {
  long self = SYSTEM_CALL(getpid);
  long held = SYSTEM_CALL(pidfd_open, self, 0);
  if (held < 0)
    return held == -EMFILE || held == -ENFILE ? (int)-held : ENOSYS;
  int pid = 0, error = hook(&pid, file, actions, attributes, argv, environment);
  SYSTEM_CALL(close, held);
  if (error || !pidfd)
    return error;
  long fd = SYSTEM_CALL(pidfd_open, pid, 0);
  if (fd >= 0)
    *pidfd = (int)fd;
  return fd < 0 ? (int)-fd : 0;
}

// They are looked up late, as a look-up that fails calls malloc.
#define SPAWNS_WITH_PIDFD(name, with_pid, folders)                                                                     \
  HOOK_FROM(true, NULL, int, name, SPAWN_PARAMETERS) {                                                                 \
    static _Atomic bool is_absent;                                                                                     \
    is_absent = is_absent || !REAL(name);                                                                              \
    if (is_absent)                                                                                                     \
      return spawn_and_open_pidfd(hook_##with_pid, child, file, actions, attributes, argv, environment);               \
    return SPAWN(REAL(name), GIVES_PIDFD, folders);                                                                    \
  }
SPAWNS_WITH_PIDFD(pidfd_spawn, posix_spawn, NULL)
SPAWNS_WITH_PIDFD(pidfd_spawnp, posix_spawnp, children_search_path())

HOOK(int, system, (const char *command)) {
  children_announce_command(command);
  return TIMED("system", waiting_for(WAITS_FOR_CHILD), false, REAL(system)(command));
}

HOOK(FILE *, popen, (const char *command, const char *mode)) {
  children_announce_command(command);
  return REAL(popen)(command, mode);
}

// It runs what stands in `...` or $(...), as a shell would for the arguments of a command that does nothing.
HOOK(int, wordexp, (const char *words, void *result, int flags)) {
  if (!(flags & WRDE_NOCMD) && words && (strchr(words, '`') || strstr(words, "$("))) {
    char command[512] = ": ";
    text_append(command, sizeof command, strlen(words) + sizeof ": " <= sizeof command ? words : "`$unknown`");
    children_announce_command(command);
  }
  return REAL(wordexp)(words, result, flags);
}
