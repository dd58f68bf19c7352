// The constructor: reads the settings, then joins the run's recorder or starts one.
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/duration.h"
#include "common/environment.h"
#include "common/settings.h"
#include "common/start.h"
#include "common/system.h"
#include "common/text.h"
#include "preload/complain.h"
#include "preload/process.h"
#include "preload/thread.h"

static const char *setting(const char *name) {
  const char *value = environment_get(environ, name);
  return value && *value ? value : NULL;
}

static uint64_t read_threshold_ns(void) {
  const char *text = setting(SETTING_THRESHOLD);
  uint64_t threshold_ns = DEFAULT_THRESHOLD_NS;
  if (!text || (duration_parse(text, &threshold_ns) && threshold_ns >= MIN_THRESHOLD_NS))
    return threshold_ns;
  complain((const char *[]){SETTING_THRESHOLD "=", text, " is not a duration of 1ms or more; using 20ms", NULL});
  return DEFAULT_THRESHOLD_NS;
}

static const char *library_path(void) {
  return settings.preload_entry + sizeof PRELOAD_VARIABLE;
}

// Returns the path as the loader was given it.
static const char *find_library(void) {
  struct dl_find_object self;
  const char *given = _dl_find_object(&settings, &self) == 0 ? self.dlfo_link_map->l_name : LIBRARY_NAME;
  char absolute[PATH_MAX];
  text_copy(settings.preload_entry, sizeof settings.preload_entry, PRELOAD_VARIABLE "=");
  text_append(settings.preload_entry, sizeof settings.preload_entry,
              *given != '/' && realpath(given, absolute) ? absolute : given);
  return given;
}

static int start_recorder_near_library(void) {
  static const char *const PLACES[] = {COMMAND_NAME, "../bin/" COMMAND_NAME, "../../bin/" COMMAND_NAME};
  char folder[PATH_MAX];
  if (!realpath(library_path(), folder))
    return -errno;
  folder[text_base_name(folder) - folder] = 0;
  for (size_t i = 0; i < sizeof PLACES / sizeof *PLACES; i++) {
    char command[PATH_MAX];
    text_copy(command, sizeof command, folder);
    text_append(command, sizeof command, PLACES[i]);
    if (program_is_regular_file(command))
      return start_recorder(&settings.session, command, read_threshold_ns(), getpid(), settings.name);
  }
  return -ENOENT;
}

// Makes a relative path in LD_PRELOAD absolute, or a child that changes its folder would lose the library.
static char *absolute_preload_entry(const char *given_path) {
  static char entry[2 * PATH_MAX];
  const char *list = setting(PRELOAD_VARIABLE);
  const char *at = list && *given_path != '/' ? strstr(list, given_path) : NULL;
  if (!at || strlen(list) >= PATH_MAX || strpbrk(library_path(), " :"))
    return NULL;
  text_copy(entry, sizeof entry, PRELOAD_VARIABLE "=");
  text_append(entry, sizeof PRELOAD_VARIABLE + (size_t)(at - list) + 1, list);
  text_append(entry, sizeof entry, library_path());
  text_append(entry, sizeof entry, at + strlen(given_path));
  return entry;
}

static void pass_session_on(const char *given_path) {
  size_t size = (environment_length(environ) + 3) * sizeof(char *);
  char **changed = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (changed == MAP_FAILED)
    return;
  environment_change(changed, environ, (char *[]){settings.session_entry, absolute_preload_entry(given_path), NULL});
  environ = changed;
}

static bool begin_run(const char *given_path) {
  int result = start_recorder_near_library();
  if (result < 0) {
    complain((const char *[]){"nothing is being recorded: cannot start the loopspy command from beside ",
                              library_path(), " or from its ../bin: ", strerror(-result), NULL});
    return false;
  }
  session_format(&settings.session, settings.session_entry);
  pass_session_on(given_path);
  // A Go program loads the library, and then calls none of its hooks. The recorder can tell from the file.
  int program = program_open("/proc/self/exe", NULL);
  session_send(&settings.session, MESSAGE_PROGRAM, PROGRAM_IS_FIRST, settings.name, program);
  SYSTEM_CALL(close, program);
  return true;
}

static bool join_run(void) {
  if (!session_parse(&settings.session, setting(SESSION_VARIABLE)))
    return false;
  session_format(&settings.session, settings.session_entry);
  session_send(&settings.session, MESSAGE_STARTED, 0, settings.name, NO_ATTACHMENT);
  return true;
}

static void prepare(char **argv) {
  complain_prepare();
  program_name(settings.name, argv);
  if (!strcmp(settings.name, COMMAND_NAME) || madvise(&process_state, sizeof process_state, MADV_WIPEONFORK) < 0)
    return;
  if (!strcmp(setting(SESSION_VARIABLE) ?: "", SESSION_OVER))
    return;
  const char *follow = setting(SETTING_FOLLOW);
  const char *loop_threads = setting(SETTING_THREADS);
  settings.is_emulated = setting(PRELOAD_VARIABLE) && strstr(setting(PRELOAD_VARIABLE), "vgpreload");
  settings.follows = follow && !strcasecmp(follow, "on");
  text_copy(settings.loop_threads, sizeof settings.loop_threads, loop_threads ? loop_threads : "");
  const char *given_path = find_library();
  settings.is_recorded = thread_prepare() && (join_run() || begin_run(given_path));
}

__attribute__((constructor)) static void load(int argc, char **argv) {
  (void)argc;
  int saved_errno = errno;
  real_resolve_all();
  prepare(argv);
  errno = saved_errno;
}

__attribute__((destructor)) static void unload(void) {
  process_leave();
}
