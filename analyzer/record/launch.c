#include "record/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/duration.h"
#include "common/environment.h"
#include "common/settings.h"
#include "common/start.h"
#include "common/system_calls.h"
#include "record/control.h"
#include "record/outputs.h"

static bool fail(GError **error, int number, const char *action, const char *object) {
  g_set_error(error, G_FILE_ERROR, g_file_error_from_errno(number), "cannot %s %s: %s", action, object,
              g_strerror(number));
  return false;
}

static bool rule_out(GError **error, StartFailure failure) {
  g_set_error(error, LAUNCH_ERROR, 0, "cannot %s: %s", failure.action, g_strerror(failure.error));
  return false;
}

static char *find_library(const char *command_path, GError **error) {
  static const char *const PLACES[] = {LIBRARY_NAME, "../lib/" LIBRARY_NAME};
  g_autofree char *folder = g_path_get_dirname(command_path);
  for (size_t i = 0; i < G_N_ELEMENTS(PLACES); i++) {
    g_autofree char *path = g_canonicalize_filename(PLACES[i], folder);
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
      continue;
    if (!strpbrk(path, " :"))
      return g_steal_pointer(&path);
    g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_INVAL, "cannot preload %s: LD_PRELOAD splits at spaces and colons",
                path);
    return NULL;
  }
  fail(error, ENOENT, "find " LIBRARY_NAME " in, or in the ../lib of,", folder);
  return NULL;
}

static char *preload_list(const char *library) {
  const char *others = g_getenv(PRELOAD_VARIABLE);
  if (others && strstr(others, LIBRARY_NAME))
    return g_strdup(others);
  return others && *others ? g_strconcat(library, ":", others, NULL) : g_strdup(library);
}

// The child waits for its session, since the recorder must be told its pid. It answers with the errno of a failed exec.
static G_NORETURN void become_command(int channel, char **command, const char *library, const char *name) {
  Session session;
  if (read(channel, &session, sizeof session) != sizeof session)
    _exit(127);
  char entry[SESSION_ENTRY_SIZE];
  session_format(&session, entry);
  putenv(entry);
  g_setenv(PRELOAD_VARIABLE, preload_list(library), true);
  session_send(&session, MESSAGE_PROGRAM, PROGRAM_IS_FIRST, name, program_open(command[0], g_getenv("PATH")));
  execvp(command[0], command);
  int error = errno;
  send(channel, &error, sizeof error, MSG_NOSIGNAL);
  _exit(127);
}

static bool start_session(Launch *launch, Session *session, const char *self, const char *name, GError **error) {
  uint64_t threshold_ns = DEFAULT_THRESHOLD_NS;
  const char *threshold = g_getenv(SETTING_THRESHOLD);
  if (threshold && *threshold && !duration_parse(threshold, &threshold_ns))
    return fail(error, EINVAL, "use the threshold", threshold);
  launch->recording = outputs_recording_path(name, launch->pid);
  g_autofree char *notice = outputs_notice(launch->recording);
  if (notice)
    g_printerr("loopspy: %s\n", notice);
  g_autofree char *folder = g_path_get_dirname(launch->recording);
  if (access(folder, W_OK) < 0)
    return fail(error, errno, "write a recording in", folder);
  // The recorder must come to the same path, and the default holds the time.
  g_autoptr(GString) literal = g_string_new(launch->recording);
  g_string_replace(literal, "%", "%%", 0);
  g_setenv(SETTING_OUTPUT, literal->str, true);
  session->threshold_ns = threshold_ns;
  session->first_pid = (uint64_t)launch->pid;
  StartFailure failure = start_recorder(session, self, name);
  if (failure.error)
    return rule_out(error, failure);
  launch->control = g_strdup_printf("%" PRIx64, session->address);
  // Once it has answered, the file at the path is this run's, and the command's first block will be sampled.
  recorder_catch_up(launch->control);
  int result = session_send(session, MESSAGE_CATCH_UP, 0, "", NO_ATTACHMENT);
  if (result == -ECONNREFUSED)
    return fail(error, EIO, "record to", launch->recording);
  return result == 0 || rule_out(error, (StartFailure){"reach the recorder's AF_UNIX socket", -result});
}

static bool release_command(int channel, const Session *session, const char *program, GError **error) {
  int exec_error = 0;
  send(channel, session, sizeof *session, MSG_NOSIGNAL);
  while (read(channel, &exec_error, sizeof exec_error) < 0 && errno == EINTR) {
  }
  return !exec_error || fail(error, exec_error, "run", program);
}

bool launch_start(Launch *launch, char **command, GError **error) {
  *launch = (Launch){0};
  g_autofree char *self = g_file_read_link("/proc/self/exe", error);
  g_autofree char *library = self ? find_library(self, error) : NULL;
  g_autofree char *program = g_find_program_in_path(command[0]);
  int channel[2];
  if (!library)
    return false;
  if (!program)
    return fail(error, g_file_test(command[0], G_FILE_TEST_EXISTS) ? EACCES : ENOENT, "run", command[0]);
  Session session = {.safe_filters = seccomp_filter_count()};
  const SystemCall *denied = session.safe_filters ? system_calls_try(CALL_LIBRARY | CALL_RECORDER) : NULL;
  if (denied) {
    g_set_error(error, LAUNCH_ERROR, 0, "%s%s", system_call_denial(denied), denied->name);
    return false;
  }
  char name[PROGRAM_NAME_SIZE];
  program_name(name, command);
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, channel) < 0)
    return fail(error, errno, "run", command[0]);
  launch->pid = fork();
  if (launch->pid == 0) {
    close(channel[0]);
    become_command(channel[1], command, library, name);
  }
  close(channel[1]);
  bool is_started = launch->pid < 0 ? fail(error, errno, "run", command[0])
                                    : start_session(launch, &session, self, name, error) &&
                                          release_command(channel[0], &session, command[0], error);
  close(channel[0]);
  if (!is_started && launch->pid > 0)
    waitpid(launch->pid, NULL, 0);
  if (!is_started)
    launch_clear(launch);
  return is_started;
}

void launch_clear(Launch *launch) {
  g_clear_pointer(&launch->recording, g_free);
  g_clear_pointer(&launch->control, g_free);
}
