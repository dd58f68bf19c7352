#include "preload/children.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "common/environment.h"
#include "common/program.h"
#include "common/settings.h"
#include "common/shell.h"
#include "common/system.h"
#include "common/text.h"
#include "preload/thread.h"

// The copy is made on the caller's stack, which may be small.
enum { LONGEST_ENVIRONMENT = 2048, MOST_CHANGES = 3 };
// Each takes a message, which the caller waits to send.
enum { MOST_INNER_PROGRAMS = 16 };

size_t children_room(char *const *environment) {
  size_t length = environment_length(environment);
  return length <= LONGEST_ENVIRONMENT ? length + MOST_CHANGES + 1 : 1;
}

typedef struct {
  const char *search_path;
  unsigned count;
  bool is_whole;
} Inner;

// Returns false when the recorder has gone.
static bool announce_file(int fd, const char *path, int flags) {
  int result = session_send(&settings.session, MESSAGE_PROGRAM, flags, text_base_name(path), fd);
  SYSTEM_CALL(close, fd);
  return result != -ECONNREFUSED || settings.is_cut_off;
}

// A bare word that is in no folder of PATH is the shell's own.
static void announce_inner(void *context, const char *program) {
  Inner *inner = context;
  bool is_known = ++inner->count <= MOST_INNER_PROGRAMS && !text_is_listed(program, "eval,source,.");
  int fd = is_known ? program_open(program, inner->search_path) : -1;
  if (fd >= 0)
    announce_file(fd, program, PROGRAM_IS_SPAWNED | PROGRAM_LOSES_LIBRARY);
  else if (!is_known || strpbrk(program, "/$"))
    inner->is_whole = false;
}

static void announce_script(Inner *inner, const char *path) {
  int fd =
      program_is_regular_file(path) ? (int)SYSTEM_CALL(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
  inner->is_whole = fd >= 0;
  if (fd >= 0)
    announce_file(fd, path, PROGRAM_IS_SPAWNED | PROGRAM_LOSES_LIBRARY);
}

// Once a shell has lost the library, what it starts cannot be seen, so that is announced now. Returns whether all was.
static bool see_through(const char *name, char *const *argv, char *const *environment) {
  Inner inner = {environment_get(environment, "PATH") ?: "/usr/local/bin:/usr/bin:/bin", 0, true};
  bool is_shell = shell_is_shell(name), has_text = false;
  if (!argv || !*argv || (!is_shell && !shell_is_wrapper(name)))
    return false;
  for (argv++; *argv && (is_shell ? **argv == '-' : shell_is_prefix(*argv)); argv++)
    has_text |= is_shell && (*argv)[1] != '-' && strchr(*argv, 'c');
  if (!*argv)
    return !is_shell;
  if (is_shell && !has_text) {
    announce_script(&inner, *argv);
  } else if (is_shell) {
    inner.is_whole = !strstr(*argv, "PATH=");
    shell_visit_text(*argv, announce_inner, &inner);
  } else {
    // A wrapper has no words of its own, so one that names no program is an option's value.
    int fd = program_open(*argv, inner.search_path);
    inner.is_whole = fd >= 0;
    if (fd >= 0)
      announce_file(fd, *argv, PROGRAM_IS_SPAWNED | PROGRAM_LOSES_LIBRARY);
  }
  return inner.is_whole;
}

static bool announce_program(const Child *child, char *const *environment, bool keeps_library) {
  int fd = program_open(child->file, child->search_path);
  if (fd < 0)
    return true; // shells try each folder of PATH in turn
  int flags = (child->is_spawned ? PROGRAM_IS_SPAWNED : 0) | (keeps_library ? 0 : PROGRAM_LOSES_LIBRARY);
  if (!keeps_library && see_through(text_base_name(child->file), child->argv, environment))
    flags |= PROGRAM_IS_SEEN_THROUGH;
  return announce_file(fd, child->file, flags);
}

// A process manager may have saved the session of an earlier run along with the rest of an environment.
static bool has_other_session(char *const *environment) {
  Session session;
  return session_parse(&session, environment_get(environment, SESSION_VARIABLE)) &&
         session.address != settings.session.address && session_is_on(&session);
}

char *const *children_prepare(Child child, char *const *environment, char **room) {
  if (settings.has_withdrawn && environment_get(environment, PRELOAD_VARIABLE) && children_room(environment) > 1) {
    environment_change(room, environment, (char *[]){settings.preload_entry, NULL});
    return room;
  }
  if (!settings.is_recorded || !child.file)
    return environment;
  const char *preloads = environment_get(environment, PRELOAD_VARIABLE);
  bool has_library = preloads && strstr(preloads, text_base_name(settings.preload_entry));
  bool can_change = children_room(environment) > 1;
  // A program that sets a preload of its own keeps it.
  bool regains_library = can_change && settings.follows && !(preloads && *preloads);
  bool is_heard = announce_program(&child, environment, has_library || regains_library);
  if (regains_library) {
    environment_change(room, environment,
                       (char *[]){settings.session_entry, settings.preload_entry, SETTING_FOLLOW "=on", NULL});
    return room;
  }
  if (!can_change || !has_library || has_other_session(environment))
    return environment;
  // Without the session, the child would start a second recorder. Its stderr may be output that its parent reads, so
  // only a parent with a loop says that the recorder has gone.
  char *entry = is_heard || !thread_state.slot ? settings.session_entry : SESSION_VARIABLE "=" SESSION_OVER;
  const char *given = environment_get(environment, SESSION_VARIABLE);
  if (given && !strcmp(given, entry + sizeof SESSION_VARIABLE))
    return environment;
  environment_change(room, environment, (char *[]){entry, NULL});
  return room;
}
