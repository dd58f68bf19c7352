#include "preload/children.h"

#include <errno.h>
#include <fcntl.h>
#include <paths.h>
#include <string.h>
#include <unistd.h>

#include "common/environment.h"
#include "common/program.h"
#include "common/settings.h"
#include "common/shell.h"
#include "common/system.h"
#include "common/text.h"
#include "preload/thread.h"

// A copy is made on the caller's stack, which may be small.
enum { LONGEST_ENVIRONMENT = 2048 };
// Each takes a message, which the caller waits to send.
enum { MOST_INNER_PROGRAMS = 16 };

const char *children_search_path(void) {
  return environment_get(environ, "PATH") ?: "/bin:/usr/bin";
}

typedef struct {
  const char *search_path;
  unsigned count;
  bool is_whole;
} Inner;

// Returns false when the recorder has gone.
static bool announce_file(int fd, const char *path, int flags) {
  int result = session_send(&settings.session, MESSAGE_PROGRAM, flags, text_base_name(path), fd);
  if (fd >= 0)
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
  bool reads_profile = environment_get(environment, "BASH_ENV"); // which may change PATH
  if (!argv || !*argv || (!is_shell && !shell_is_wrapper(name)))
    return false;
  for (argv++; *argv && (is_shell ? **argv == '-' : shell_is_prefix(*argv)); argv++) {
    bool is_letters = is_shell && (*argv)[1] != '-';
    has_text |= is_letters && strchr(*argv, 'c');
    reads_profile |= (is_letters && strpbrk(*argv, "il")) || !strcmp(*argv, "--login");
  }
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
  return inner.is_whole && !(is_shell && reads_profile);
}

// The loader reads LD_PRELOAD as items with a colon or a space between. Returns NULL when the library is not one.
static const char *find_library(const char *preloads, size_t *length) {
  const char *name = text_base_name(process_library_path());
  size_t name_length = strlen(name);
  for (const char *item = preloads; item && *item; item += *length + (item[*length] != 0)) {
    *length = strcspn(item, ": ");
    if (*length >= name_length && !memcmp(item + *length - name_length, name, name_length))
      return item;
  }
  return NULL;
}

// It may not, after a chroot or a change of user.
static bool can_read_library(const char *item, size_t length) {
  char path[256] = "";
  if (item && *item == '/' && length < sizeof path)
    text_copy(path, length + 1, item);
  long result = SYSTEM_CALL(faccessat, AT_FDCWD, *path ? path : process_library_path(), R_OK);
  return result != -ENOENT && result != -EACCES;
}

// A loader that cannot load a preload says so on the program's stderr, and musl's refuses to start the program.
// Returns the PROGRAM_ flags of such a program, and 0 for any other.
static int find_refusal(int fd, const char *item, size_t length) {
  Linking linking = fd < 0 ? LINKING_UNKNOWN : program_linking(fd);
  if (linking == LINKING_MUSL || linking == LINKING_OTHER_PROCESSOR)
    return PROGRAM_LOSES_LIBRARY;
  if (fd >= 0 && program_changes_ids(fd))
    return PROGRAM_LOSES_LIBRARY | PROGRAM_CHANGES_IDS;
  return can_read_library(item, length) ? 0 : PROGRAM_LOSES_LIBRARY | PROGRAM_CANNOT_READ_LIBRARY;
}

static bool read_session(char *const *environment, Session *session) {
  return session_parse(session, environment_get(environment, SESSION_VARIABLE));
}

// A process manager may have saved the session of an earlier run along with the rest of an environment.
static bool has_other_session(char *const *environment) {
  Session session;
  return read_session(environment, &session) && session.address != settings.session.address && session_is_on(&session);
}

static bool has_own_session(char *const *environment) {
  return !strcmp(environment_get(environment, SESSION_VARIABLE) ?: "",
                 settings.session_entry + sizeof SESSION_VARIABLE);
}

static bool can_change(const Child *child) {
  return !child->has_fixed_environment && environment_length(child->environment) <= LONGEST_ENVIRONMENT;
}

static ChildPlan plan_library(const Child *child, int fd) {
  const char *preloads = environment_get(child->environment, PRELOAD_VARIABLE);
  size_t length = 0;
  const char *item = find_library(preloads, &length);
  // A program that sets a preload of its own keeps it.
  bool regains = settings.follows && !(preloads && *preloads) && can_change(child);
  int refusal = item || regains ? find_refusal(fd, item, length) : PROGRAM_LOSES_LIBRARY;
  if (refusal)
    return (ChildPlan){.drops_library = item != NULL, .flags = refusal};
  if (regains)
    return (ChildPlan){.changes = {settings.session_entry, settings.preload_entry, SETTING_FOLLOW "=on"}};
  // Without the session, the child would start a second recorder.
  if (has_own_session(child->environment) || has_other_session(child->environment))
    return (ChildPlan){0};
  if (can_change(child))
    return (ChildPlan){.changes = {settings.session_entry}};
  Session given;
  bool is_in_run = read_session(child->environment, &given) && given.address == settings.session.address;
  return (ChildPlan){.flags = is_in_run ? 0 : PROGRAM_LOSES_LIBRARY};
}

static ChildPlan announce(const Child *child) {
  int fd = child->search_path ? program_open(child->file, child->search_path)
                              : program_open_at(child->folder_fd, child->file);
  bool is_run_by_fd = !*child->file && child->folder_fd >= 0;
  // Shells try each folder of PATH in turn.
  if (fd < 0 && !is_run_by_fd)
    return plan_library(child, fd);
  char name[PROGRAM_NAME_SIZE];
  text_copy(name, sizeof name,
            text_base_name(is_run_by_fd && child->argv && *child->argv ? *child->argv : child->file));
  ChildPlan plan = plan_library(child, fd);
  int interpreter = plan.flags & PROGRAM_LOSES_LIBRARY ? -1 : program_open_interpreter(fd, name);
  if (interpreter >= 0) {
    SYSTEM_CALL(close, fd);
    fd = interpreter;
    plan = plan_library(child, fd);
  } else if (plan.flags & PROGRAM_LOSES_LIBRARY && see_through(name, child->argv, child->environment)) {
    plan.flags |= PROGRAM_IS_SEEN_THROUGH;
  }
  plan.is_announced = true;
  bool is_heard = announce_file(fd, name, plan.flags | (child->is_spawned ? PROGRAM_IS_SPAWNED : 0));
  // The child's stderr may be output that its parent reads, so only a parent with a loop says that the recorder has
  // gone.
  if (!is_heard && thread_state.slot && !plan.flags && !has_other_session(child->environment))
    plan.changes[0] = SESSION_VARIABLE "=" SESSION_OVER;
  return plan;
}

ChildPlan children_announce(const Child *child) {
  ChildPlan plan = {0};
  const char *preloads = environment_get(child->environment, PRELOAD_VARIABLE);
  // A launcher installs its seccomp filter just before it starts the program.
  bool is_filtered = process_leave_if_filtered();
  if (settings.has_withdrawn && preloads)
    plan.changes[0] = settings.preload_entry;
  else if (settings.is_recorded && child->file && !is_filtered)
    plan = announce(child);
  plan.is_silent = is_filtered;
  plan.room = 1;
  if ((plan.changes[0] || plan.drops_library) && can_change(child))
    plan.room = environment_length(child->environment) + sizeof plan.changes / sizeof *plan.changes;
  if (plan.room > 1 && plan.drops_library)
    plan.room += (sizeof PRELOAD_VARIABLE + strlen(preloads)) / sizeof(char *) + 1;
  return plan;
}

// Writes "LD_PRELOAD=" and the other items, or the bare name, which removes the variable, when there are none.
static void write_other_preloads(char *entry, const char *preloads) {
  size_t length = 0, size = sizeof PRELOAD_VARIABLE + strlen(preloads) + 1;
  text_copy(entry, size, PRELOAD_VARIABLE "=");
  for (const char *item; (item = find_library(preloads, &length)); preloads = item + length + (item[length] != 0))
    text_append(entry, strlen(entry) + (size_t)(item - preloads) + 1, preloads);
  text_append(entry, size, preloads);
  if (!entry[sizeof PRELOAD_VARIABLE])
    entry[sizeof PRELOAD_VARIABLE - 1] = 0;
}

char *const *children_environment(const Child *child, const ChildPlan *plan, char **room) {
  if (plan->room == 1)
    return child->environment;
  char *entry = (char *)(room + environment_length(child->environment) + sizeof plan->changes / sizeof *plan->changes);
  if (plan->drops_library)
    write_other_preloads(entry, environment_get(child->environment, PRELOAD_VARIABLE));
  environment_change(room, child->environment, plan->drops_library ? (char *[]){entry, NULL} : plan->changes);
  return room;
}

// A file action has taken the child to another folder, where its relative path does lead to a program.
static void announce_moved(const Child *child, const ChildPlan *plan, int pid) {
  char path[256] = "/proc/";
  text_append_number(path, sizeof path, (uint64_t)pid);
  text_append(path, sizeof path, "/cwd/");
  text_append(path, sizeof path, child->file);
  announce_file(program_open(path, NULL), child->file, plan->flags | PROGRAM_IS_SPAWNED);
}

void children_note_spawn(const Child *child, const ChildPlan *plan, int pid) {
  if (plan->is_silent)
    return;
  session_send(&settings.session, MESSAGE_CHILD, pid, text_base_name(child->file), NO_ATTACHMENT);
  if (!plan->is_announced)
    announce_moved(child, plan, pid);
}

void children_announce_command(const char *command) {
  if (command)
    children_announce(&(Child){_PATH_BSHELL, NULL, AT_FDCWD, (char *[]){"sh", "-c", (char *)command, NULL}, environ,
                               .is_spawned = true, .has_fixed_environment = true});
}
