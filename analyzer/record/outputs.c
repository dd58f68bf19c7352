#include "record/outputs.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/settings.h"
#include "common/text.h"
#include "record/host_stderr.h"

static RecorderOutputs outputs = {.say = host_stderr_write};

static char *default_name(const char *program_name) {
  g_autofree char *program = g_strndup(program_name, strcspn(program_name, " "));
  g_autoptr(GDateTime) now = g_date_time_new_now_local();
  g_autofree char *time = g_date_time_format(now, "%Y%m%d-%H%M%S");
  g_strcanon(program, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-", '_');
  return g_strdup_printf("loopspy-%s-%s-%%p.jsonl", program, time);
}

static char *choose_pattern(const char *program_name, bool *is_elsewhere) {
  const char *setting = g_getenv(SETTING_OUTPUT);
  bool is_set = setting && *setting;
  if (is_set && !g_file_test(setting, G_FILE_TEST_IS_DIR))
    return g_strdup(setting);
  *is_elsewhere = !is_set && access(".", W_OK) < 0;
  g_autofree char *name = default_name(program_name);
  return g_build_filename(is_set ? setting : *is_elsewhere ? g_get_tmp_dir() : "", name, NULL);
}

static char *expand(const char *pattern, pid_t pid) {
  g_autoptr(GString) path = g_string_new(NULL);
  for (const char *at = pattern; *at; at++) {
    bool is_code = *at == '%' && at[1] && strchr("ph%", at[1]);
    at += is_code;
    if (is_code && *at == 'p')
      g_string_append_printf(path, "%d", pid);
    else if (is_code && *at == 'h')
      g_string_append(path, g_get_host_name());
    else
      g_string_append_c(path, *at);
  }
  g_autofree char *folder = g_get_current_dir();
  return g_path_is_absolute(path->str) ? g_strdup(path->str) : g_build_filename(folder, path->str, NULL);
}

char *outputs_recording_path(const char *program_name, pid_t pid) {
  bool is_elsewhere = false;
  g_autofree char *pattern = choose_pattern(program_name, &is_elsewhere);
  char *path = expand(pattern, pid);
  if (is_elsewhere)
    g_printerr("loopspy: this folder is read-only, so the recording is %s\n", path);
  return path;
}

static bool wants_announcements(void) {
  const char *setting = g_getenv(SETTING_ANNOUNCE);
  g_autofree char *mode = g_ascii_strdown(setting && *setting ? setting : "auto", -1);
  if (!text_is_listed(mode, "auto,always,never"))
    g_printerr("loopspy: %s=%s is not auto, always or never; using auto\n", SETTING_ANNOUNCE, setting);
  return !strcmp(mode, "always") || (strcmp(mode, "never") != 0 && isatty(STDERR_FILENO));
}

const RecorderOutputs *outputs_open(const char *program_name, pid_t pid) {
  outputs.recording = outputs_recording_path(program_name, pid);
  outputs.announces_blocks = wants_announcements();
  host_stderr_open(pid, outputs.announces_blocks);
  return &outputs;
}

void outputs_release_pipe(void) {
  host_stderr_release();
}
