#include <errno.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/help.h"
#include "cli/messages.h"
#include "common/settings.h"

static const Command *find_command(const char *name) {
  for (const Command *command = COMMANDS; command < COMMANDS + COMMAND_COUNT; command++)
    if (command->main && !g_strcmp0(command->name, name))
      return command;
  return NULL;
}

static int run_command(const Command *command, char **words) {
  g_autoptr(GError) error = NULL;
  g_auto(Arguments) arguments = {0};
  if (!arguments_parse(&arguments, command, words, &error))
    return give_up(error);
  if (!arguments_number(&arguments, OPTION_HELP))
    return command->main(&arguments);
  help_command(stdout, command);
  return 0;
}

static int dispatch(char **words) {
  if (!words[0]) {
    help_overview(stderr);
    return EXIT_TROUBLE;
  }
  const Command *command = find_command(words[0]);
  if (command)
    return run_command(command, words);
  if (g_strv_contains((const char *[]){"--version", "-V", NULL}, words[0])) {
    puts("loopspy " LOOPSPY_VERSION);
    return 0;
  }
  if (!g_strv_contains((const char *[]){"--help", "-h", "help", NULL}, words[0])) {
    say("there is no command '%s'; see loopspy --help", words[0]);
    return EXIT_TROUBLE;
  }
  command = find_command(words[1]);
  if (command && command->summary)
    help_command(stdout, command);
  else
    help_overview(stdout);
  return 0;
}

int main(int argc G_GNUC_UNUSED, char **argv) {
  int status = dispatch(argv + 1);
  if (fflush(stdout) == 0 && !ferror(stdout))
    return status;
  say("cannot write to standard output: %s", g_strerror(errno));
  return status ? status : EXIT_TROUBLE;
}
