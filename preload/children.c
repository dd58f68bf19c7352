#include "preload/children.h"

#include <string.h>

#include "common/environment.h"
#include "common/settings.h"
#include "common/system.h"
#include "common/text.h"
#include "preload/process.h"

// The copy is made on the caller's stack, which may be small.
enum { LONGEST_ENVIRONMENT = 2048, MOST_CHANGES = 3 };

static const char WRAPPERS[] = "sh,bash,dash,env,timeout,nice,nohup,setsid";
static const char *const RUNTIME_WORDS[] = {"node", "python", "npm", "npx", "yarn", "pytest", "uvicorn"};

size_t children_room(char *const *environment) {
  size_t length = environment_length(environment);
  return length <= LONGEST_ENVIRONMENT ? length + MOST_CHANGES + 1 : 1;
}

// Once a shell has lost the library, what it starts cannot be seen.
static bool wraps_a_runtime(const char *program, char *const *argv) {
  if (!argv || !*argv || !text_is_listed(program, WRAPPERS))
    return false;
  for (argv++; *argv; argv++)
    for (size_t i = 0; i < sizeof RUNTIME_WORDS / sizeof *RUNTIME_WORDS; i++)
      if (strstr(*argv, RUNTIME_WORDS[i]))
        return true;
  return false;
}

static void announce_program(const Child *child, bool keeps_library) {
  int fd = program_open(child->file, child->search_path);
  if (fd < 0)
    return; // shells try each folder of PATH in turn
  const char *name = text_base_name(child->file);
  int flags = child->is_spawned ? PROGRAM_IS_SPAWNED : 0;
  if (!keeps_library)
    flags |= PROGRAM_LOSES_LIBRARY | (wraps_a_runtime(name, child->argv) ? PROGRAM_MENTIONS_RUNTIME : 0);
  session_send(&settings.session, MESSAGE_PROGRAM, flags, name, fd);
  SYSTEM_CALL(close, fd);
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
  announce_program(&child, has_library || regains_library);
  // With the library and without the session, the child would start a second recorder.
  bool regains_session = can_change && has_library && !environment_get(environment, SESSION_VARIABLE);
  if (regains_library)
    environment_change(room, environment,
                       (char *[]){settings.session_entry, settings.preload_entry, SETTING_FOLLOW "=on", NULL});
  else if (regains_session)
    environment_change(room, environment, (char *[]){settings.session_entry, NULL});
  return regains_library || regains_session ? room : environment;
}
