#include "record/recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <malloc.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "common/settings.h"
#include "common/system.h"
#include "record/outputs.h"
#include "record/scribe/scribe.h"
#include "record/watch/init_tracer.h"
#include "record/watch/rights.h"
#include "record/watch/run.h"

static void point_at_null(int fd) {
  int null_fd = open("/dev/null", O_RDWR);
  if (null_fd >= 0 && null_fd != fd) {
    dup2(null_fd, fd);
    close(null_fd);
  }
}

// No pipeline or daemon may be left waiting on the recorder. stderr is kept until the settings have been read.
static void let_go_of_the_host(void) {
  closefrom(SESSION_LAST_FD + 1);
  point_at_null(STDIN_FILENO);
  point_at_null(STDOUT_FILENO);
  if (fcntl(STDERR_FILENO, F_GETFD) < 0)
    point_at_null(STDERR_FILENO);
  // It ends with the run, whatever signal ends that. Faults still kill it.
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, NULL);
  struct rlimit files;
  getrlimit(RLIMIT_NOFILE, &files);
  setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
}

// A short slice lets the watching thread preempt a busy one as soon as it wakes (Linux 6.12), and needs no privilege.
static void ask_to_wake_promptly(void) {
  struct {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t runtime_ns, deadline_ns, period_ns;
  } attributes = {.size = sizeof attributes, .nice = getpriority(PRIO_PROCESS, 0), .runtime_ns = 100 * NS_PER_US};
  if (rights()->may_schedule)
    SYSTEM_CALL(sched_setattr, 0, &attributes, 0);
  prctl(PR_SET_TIMERSLACK, 20 * NS_PER_US);
}

static void start_recording(const RecorderClient *client, const RecorderOutputs *outputs, const Session *session,
                            const char *program) {
  g_autofree char *directory = g_get_current_dir();
  g_autofree char *control = g_strdup_printf("%" PRIx64, session->address);
  RunRecord run = {.version = LOOPSPY_VERSION,
                   .host = g_get_host_name(),
                   .program = program,
                   .directory = directory,
                   .control = control,
                   .started_unix_us = (uint64_t)g_get_real_time() - (monotonic_ns() - session->start_ns) / NS_PER_US,
                   .threshold_ns = session->threshold_ns,
                   .cores = g_get_num_processors()};
  scribe_start(client, &run, session->start_ns, outputs->waits_for_loop);
}

int recorder_main(int argc, char **argv, const RecorderClient *client) {
  Session session;
  if (argc != 2 || !session_parse(&session, g_getenv(SESSION_VARIABLE))) {
    g_printerr("loopspy: the library starts the recorder by itself; to record, use `loopspy run -- COMMAND`\n");
    return 2;
  }
  pid_t first_pid = (pid_t)session.first_pid;
  const char *program = argv[1];
  let_go_of_the_host();
  rights_probe();
  init_tracer_start(&session);
  g_autoptr(GError) error = NULL;
  const RecorderOutputs *outputs = outputs_open(program, first_pid);
  if (!client->open(client->sink.context, outputs, &error)) {
    g_printerr("loopspy: nothing is being recorded: %s\n", error->message);
    return 2;
  }
  point_at_null(STDERR_FILENO);
  start_recording(client, outputs, &session, program);
  int has_stayed G_GNUC_UNUSED = chdir("/"); // or the host's first folder could never be unmounted
  ask_to_wake_promptly();
  run_watch(&session, program);
  scribe_finish(outputs_path_is_abandoned);
  return 0;
}
