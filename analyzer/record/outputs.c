#include "record/outputs.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/settings.h"
#include "common/text.h"
#include "record/control.h"
#include "record/host_stderr.h"
#include "recording/reader.h"

static RecorderOutputs outputs = {.say = host_stderr_write};

static char *default_name(const char *program_name) {
  g_autofree char *program = g_strndup(program_name, strcspn(program_name, " "));
  g_autoptr(GDateTime) now = g_date_time_new_now_local();
  g_autofree char *time = g_date_time_format(now, "%Y%m%d-%H%M%S");
  g_strcanon(program, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-", '_');
  return g_strdup_printf("loopspy-%s-%s-%%p.jsonl", program, time);
}

static const char *chosen_output(void) {
  const char *setting = g_getenv(SETTING_OUTPUT);
  return setting && *setting ? setting : NULL;
}

static bool goes_elsewhere(void) {
  return !chosen_output() && access(".", W_OK) < 0;
}

static char *choose_pattern(const char *program_name) {
  const char *chosen = chosen_output();
  if (chosen && !g_file_test(chosen, G_FILE_TEST_IS_DIR))
    return g_strdup(chosen);
  g_autofree char *name = default_name(program_name);
  return g_build_filename(chosen ?: goes_elsewhere() ? g_get_tmp_dir() : "", name, NULL);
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
  g_autofree char *pattern = choose_pattern(program_name);
  return expand(pattern, pid);
}

char *outputs_notice(const char *path) {
  return goes_elsewhere() ? g_strconcat("this folder is read-only, so the recording is ", path, NULL) : NULL;
}

static bool read_header(const char *path, RunRecord *header) {
  return g_file_test(path, G_FILE_TEST_IS_REGULAR) && recording_read_header(path, header, NULL);
}

static bool has_recording_here(void) {
  g_autoptr(GDir) folder = g_dir_open(".", 0, NULL);
  RunRecord header;
  for (const char *name; folder && (name = g_dir_read_name(folder));)
    if (strstr(name, ".jsonl") && read_header(name, &header))
      return true;
  return false;
}

// With LD_PRELOAD set for a whole container, `tar` must not find a recording of itself in its folder, nor a health
// check take the server's path. But where an older recording could be taken for this run's, the file is made at once.
static bool may_wait_for_loop(const char *path) {
  RunRecord header;
  if (chosen_output())
    return read_header(path, &header) && recorder_is_alive(header.control);
  return goes_elsewhere() || !has_recording_here();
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
  outputs.waits_for_loop = may_wait_for_loop(outputs.recording);
  outputs.notice = outputs_notice(outputs.recording);
  outputs.announces_blocks = wants_announcements();
  host_stderr_open(pid, outputs.announces_blocks);
  return &outputs;
}

bool outputs_path_is_abandoned(void) {
  RunRecord header;
  return chosen_output() && !(read_header(outputs.recording, &header) && recorder_lives_on(header.control));
}

void outputs_release_pipe(void) {
  host_stderr_release();
}
