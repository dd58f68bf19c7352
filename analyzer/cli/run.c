#include <errno.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/input.h"
#include "cli/messages.h"
#include "cli/rotated.h"
#include "cli/supervise.h"
#include "common/session.h"
#include "model/model.h"
#include "reports/text.h"

enum { SUMMARY_FINDINGS = 5, EXIT_NOT_EXECUTABLE = 126, EXIT_NOT_FOUND = 127 };

static bool recorder_announces(const Arguments *arguments) {
  Announce announce = arguments_number(arguments, OPTION_ANNOUNCE);
  return announce == ANNOUNCE_ALWAYS || (announce == ANNOUNCE_AUTO && isatty(STDERR_FILENO));
}

static void print_summary(const Arguments *arguments, const Launch *launch) {
  uint32_t top = arguments_has(arguments, OPTION_TOP) ? arguments_number(arguments, OPTION_TOP) : SUMMARY_FINDINGS;
  g_autoptr(Model) model = model_new(&(ModelOptions){.top = top});
  g_autoptr(GError) error = NULL;
  g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(g_free);
  if (!rotated_add_run(files, launch->recording, launch->control))
    g_ptr_array_add(files, g_strdup(launch->recording)); // for its error
  if (!input_read_files(files, model_sink(model), &error)) {
    say("%s", error->message);
    return;
  }
  const Report *report = model_report(model);
  fputc('\n', stderr);
  text_write(report, stderr);
  if (!report->complete || !recorder_announces(arguments)) {
    g_ptr_array_add(files, NULL);
    g_autofree char *line = next_step_line_for((const char *const *)files->pdata);
    fprintf(stderr, "\n%s", line);
  }
}

// As a shell would.
static int status_of_failed_launch(const char *program) {
  g_autofree char *found = g_find_program_in_path(program);
  if (found)
    return EXIT_TROUBLE;
  return strchr(program, '/') && g_file_test(program, G_FILE_TEST_EXISTS) ? EXIT_NOT_EXECUTABLE : EXIT_NOT_FOUND;
}

// As under LD_PRELOAD, a server must start in a sandbox that rules a recording out. Returns only when it cannot.
static void run_unrecorded(char **program, const GError *cause) {
  say("nothing is being recorded: %s", cause->message);
  g_setenv(SESSION_VARIABLE, SESSION_OVER, true);
  execvp(program[0], program);
  say("cannot run %s: %s", program[0], g_strerror(errno));
}

int run_main(Arguments *arguments) {
  g_autoptr(GError) error = NULL;
  if (!arguments->program)
    refuse(&error, "run needs a command, as in: loopspy run -- node server.js");
  if (!arguments->program || !arguments_read_variables(arguments, &error))
    return give_up(error);
  arguments_export(arguments);
  g_auto(Launch) launch = {0};
  int wait_status;
  if (!supervise(&launch, arguments->program, &wait_status, &error)) {
    if (error->domain == LAUNCH_ERROR)
      run_unrecorded(arguments->program, error);
    else
      say("%s", error->message);
    return status_of_failed_launch(arguments->program[0]);
  }
  print_summary(arguments, &launch);
  return exit_like(wait_status);
}
