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
#include "preload/sandbox.h"
#include "preload/thread.h"
#include "preload/wipe.h"
#include "preload/yama.h"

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

static bool find_command(char command[PATH_MAX]) {
  static const char *const PLACES[] = {COMMAND_NAME, "../bin/" COMMAND_NAME, "../../bin/" COMMAND_NAME};
  if (!realpath(process_library_path(), command))
    return false;
  size_t folder_length = (size_t)(text_base_name(command) - command);
  for (size_t i = 0; i < sizeof PLACES / sizeof *PLACES; i++) {
    text_copy(command + folder_length, PATH_MAX - folder_length, PLACES[i]);
    if (program_is_regular_file(command))
      return true;
  }
  return false;
}

// Makes a relative path in LD_PRELOAD absolute, or a child that changes its folder would lose the library.
static char *absolute_preload_entry(const char *given_path) {
  static char entry[2 * PATH_MAX];
  const char *list = setting(PRELOAD_VARIABLE);
  const char *at = list && *given_path != '/' ? strstr(list, given_path) : NULL;
  if (!at || strlen(list) >= PATH_MAX || strpbrk(process_library_path(), " :"))
    return NULL;
  text_copy(entry, sizeof entry, PRELOAD_VARIABLE "=");
  text_append(entry, sizeof PRELOAD_VARIABLE + (size_t)(at - list) + 1, list);
  text_append(entry, sizeof entry, process_library_path());
  text_append(entry, sizeof entry, at + strlen(given_path));
  return entry;
}

// The second entry may be NULL. Should this fail, the hooks on exec still pass a session on.
static void add_to_environment(char *entry, char *second_entry) {
  size_t size = (environment_length(environ) + 3) * sizeof(char *);
  char **changed = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (changed == MAP_FAILED)
    return;
  environment_change(changed, environ, (char *[]){entry, second_entry, NULL});
  environ = changed;
}

// Takes the result of the first message. That the recorder has gone is said only by a process that shows a loop, and
// a lack of fds or of room in the recorder's queue may pass.
static bool is_in_reach(int result) {
  if (!result || result == -ECONNREFUSED || result == -EMFILE || result == -EAGAIN)
    return true;
  process_note_refusal("reach the recorder's AF_UNIX socket", -result);
  return false;
}

static const char NOTHING_RECORDED[] = "nothing is being recorded: ";

static bool begin_run(const char *given_path) {
  char command[PATH_MAX];
  if (!find_command(command)) {
    complain((const char *[]){NOTHING_RECORDED, "cannot find the loopspy command beside ", process_library_path(),
                              " or in its ../bin", NULL});
    return false;
  }
  settings.session.threshold_ns = read_threshold_ns();
  settings.session.first_pid = (uint64_t)getpid();
  StartFailure failure = start_recorder(&settings.session, command, settings.name);
  if (failure.error) {
    complain((const char *[]){NOTHING_RECORDED, "cannot ", failure.action, ": ", strerror(failure.error), NULL});
    return false;
  }
  session_format(&settings.session, settings.session_entry);
  add_to_environment(settings.session_entry, absolute_preload_entry(given_path));
  // A Go program loads the library, and then calls none of its hooks. The recorder can tell from the file.
  int program = program_open("/proc/self/exe", NULL);
  int result = session_send(&settings.session, MESSAGE_PROGRAM, PROGRAM_IS_FIRST, settings.name, program);
  SYSTEM_CALL(close, program);
  return is_in_reach(result);
}

static bool join_run(void) {
  process_pass_session_on();
  return is_in_reach(session_send(&settings.session, MESSAGE_STARTED, 0, settings.name, NO_ATTACHMENT));
}

static bool may_send_message(void) {
  static const int CALLS[] = {SYS_socket, SYS_connect, SYS_getpid, SYS_getppid, SYS_sendmsg};
  for (size_t i = 0; i < sizeof CALLS / sizeof *CALLS; i++)
    if (system_call_is_denied(CALLS[i]))
      return false;
  return true;
}

static void report_denied_call(const SystemCall *call, bool is_descendant) {
  const char *cause = system_call_denial(call);
  if (!is_descendant) {
    complain((const char *[]){NOTHING_RECORDED, cause, call->name, NULL});
    return;
  }
  // When no child could be made, nothing is known of the calls that send a message.
  bool is_told =
      call->user != CALL_ASSUMED && may_send_message() &&
      !session_send(&settings.session, MESSAGE_FILTERED, (int32_t)(call - SYSTEM_CALLS), settings.name, NO_ATTACHMENT);
  if (!is_told && !system_call_is_denied(SYS_openat))
    session_raise_flag(&settings.session, FLAG_HAS_LOST_PROCESS);
  process_say_unrecorded((const char *[]){cause, call->name, NULL});
}

// Every path that returns false has said why.
static bool prepare(char **argv) {
  settings.is_emulated = setting(PRELOAD_VARIABLE) && strstr(setting(PRELOAD_VARIABLE), "vgpreload");
  bool is_descendant = session_parse(&settings.session, setting(SESSION_VARIABLE));
  if (!is_descendant)
    settings.session = (Session){0};
  const SystemCall *denied = sandbox_find_denied_call(is_descendant ? CALL_LIBRARY : CALL_LIBRARY | CALL_RECORDER);
  complain_prepare();
  if (!system_call_is_denied(SYS_newfstatat))
    program_name(settings.name, argv);
  if (denied) {
    report_denied_call(denied, is_descendant);
    return false;
  }
  settings.loaded_ns = monotonic_ns();
  const char *follow = setting(SETTING_FOLLOW);
  const char *loop_threads = setting(SETTING_THREADS);
  settings.follows = follow && !strcasecmp(follow, "on");
  text_copy(settings.loop_threads, sizeof settings.loop_threads, loop_threads ? loop_threads : "");
  const char *given_path = find_library();
  if (!thread_prepare() || !wipe_on_fork(&process_state, sizeof process_state)) {
    process_note_refusal("register for the end of a thread or a fork", ENOMEM);
    return false;
  }
  return is_descendant ? join_run() : begin_run(given_path);
}

static bool is_wanted(char **argv) {
  bool is_our_command = argv && argv[0] && !strcmp(text_base_name(argv[0]), COMMAND_NAME);
  return !is_our_command && strcmp(setting(SESSION_VARIABLE) ?: "", SESSION_OVER) != 0;
}

__attribute__((constructor)) static void load(int argc, char **argv) {
  static char session_over[] = SESSION_VARIABLE "=" SESSION_OVER; // bash writes into its environment
  (void)argc;
  int saved_errno = errno;
  real_resolve_all();
  if (is_wanted(argv)) {
    settings.is_recorded = prepare(argv);
    if (settings.is_recorded)
      yama_prepare();
    else // its children would fail alike, and each would say so
      add_to_environment(session_over, NULL);
  }
  errno = saved_errno;
}

__attribute__((destructor)) static void unload(void) {
  process_leave();
}
