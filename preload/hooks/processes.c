// Forks, moves to other namespaces, and exits.
#include <sched.h>
#include <unistd.h>

#include "common/system.h"
#include "preload/call.h"
#include "preload/hooks/descriptors.h"
#include "preload/wipe.h"

// The recorder stays for a child that has shown no loop yet, as a daemon's parent exits first.
static pid_t note_fork(pid_t child) {
  if (child > 0)
    process_tell(MESSAGE_CHILD, child);
  return child;
}

HOOK(pid_t, fork, (void)) {
  return note_fork(REAL(fork)());
}

// It runs no fork handlers.
HOOK(pid_t, _Fork, (void)) {
  pid_t child = REAL(_Fork)();
  if (child == 0)
    wipe_after_fork();
  return note_fork(child);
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
