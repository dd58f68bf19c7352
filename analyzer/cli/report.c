#include <unistd.h>

#include "cli/commands.h"
#include "cli/debug_dir.h"
#include "cli/input.h"
#include "cli/messages.h"
#include "cli/output.h"
#include "cli/rotated.h"
#include "model/model.h"
#include "recording/joiner.h"
#include "reports/formats.h"
#include "reports/text.h"

static const Format *choose_format(const Arguments *arguments, GError **error) {
  const char *path = arguments_text(arguments, OPTION_REPORT_FILE);
  const Format *format = &FORMATS[arguments_number(arguments, OPTION_FORMAT)];
  if (!arguments_has(arguments, OPTION_FORMAT) && path && format_of_path(path))
    format = format_of_path(path);
  if (format->is_binary && !path && isatty(STDOUT_FILENO))
    refuse(error, "the format %s is not for a terminal; add -o FILE", format->name);
  else if (arguments_has(arguments, OPTION_FINDING) && format->write != text_write)
    refuse(error, "--finding is for the format text, not %s", format->name);
  else
    return format;
  return NULL;
}

static Moment moment_of(const Arguments *arguments, OptionId id) {
  Moment moment = {0};
  if (arguments_has(arguments, id))
    moment_parse(arguments_text(arguments, id), &moment);
  return moment;
}

static bool add_newest_if_none(GPtrArray *paths, GError **error) {
  if (paths->len)
    return true;
  g_autofree char *newest = input_find_newest(error);
  if (!newest)
    return false;
  rotated_add_run(paths, newest, NULL);
  if (paths->len == 1)
    say("reading %s, the newest recording here", (char *)paths->pdata[0]);
  else
    say("reading %s, the newest recording here, with all %u files of its run", newest, paths->len);
  return true;
}

static bool read_all(Model *model, const char *const *paths, const char *const *debug_dirs, GError **error) {
  g_autoptr(DebugFolders) folders = debug_dirs ? debug_folders_new(debug_dirs) : NULL;
  g_auto(Joiner) joiner = {0};
  for (; *paths; paths++) {
    DebugFilter filter = {folders, model_sink_for(model, *paths)};
    if (!input_read_file(*paths, joiner_sink(&joiner, folders ? debug_filter_sink(&filter) : filter.next), error))
      return false;
  }
  const GPtrArray *unmatched = folders ? debug_folders_unmatched(folders) : NULL;
  for (guint i = 0; unmatched && i < unmatched->len; i++) {
    const Frame *frame = unmatched->pdata[i];
    say("--debug-dir has no file for %s, whose build id is %s", frame->module ?: "?", frame->build_id ?: "not known");
  }
  return true;
}

// An empty report would read as a healthy program.
static bool check_selection(const Arguments *arguments, const Report *report, GError **error) {
  bool has_window = arguments_has(arguments, OPTION_SINCE) || arguments_has(arguments, OPTION_UNTIL);
  if (has_window && !report->duration_ns)
    return refuse(error, "--since and --until leave nothing of the recording");
  if (arguments_has(arguments, OPTION_PROCESS) && !report->processes->len)
    return refuse(error, "--process %s matches no process of the recording", arguments_text(arguments, OPTION_PROCESS));
  return true;
}

static bool write_report(const Arguments *arguments, const Format *format, const Report *report, GError **error) {
  const char *wanted = arguments_text(arguments, OPTION_FINDING);
  const Finding *finding = wanted ? report_find(report, wanted) : NULL;
  if (wanted && !finding)
    return refuse(error, "--finding: there is no finding '%s' among the report's %u", wanted, report->findings->len);
  const char *path = arguments_text(arguments, OPTION_REPORT_FILE);
  FILE *out = output_open(path, error);
  if (!out)
    return false;
  if (finding)
    text_write_finding(report, finding, out);
  else
    format->write(report, out);
  return output_close(out, path, error);
}

static bool report(Arguments *arguments, GError **error) {
  const Format *format = choose_format(arguments, error);
  if (!format || !add_newest_if_none(arguments->operands, error))
    return false;
  const char *const *paths = (const char *const *)arguments->operands->pdata;
  if (!output_may_replace(arguments_text(arguments, OPTION_REPORT_FILE), paths, error))
    return false;
  rotated_arrange(arguments->operands);
  g_autoptr(Model) model = model_new(&(ModelOptions){
      .since = moment_of(arguments, OPTION_SINCE),
      .until = moment_of(arguments, OPTION_UNTIL),
      .processes = arguments_texts(arguments, OPTION_PROCESS),
      .top = arguments_number(arguments, OPTION_TOP),
      .keep_samples = format->needs_samples,
      .skip_contributors = format->skips_contributors,
  });
  if (!read_all(model, (const char *const *)arguments->operands->pdata, arguments_texts(arguments, OPTION_DEBUG_DIR),
                error))
    return false;
  const Report *result = model_report(model);
  return check_selection(arguments, result, error) && write_report(arguments, format, result, error);
}

int report_main(Arguments *arguments) {
  g_autoptr(GError) error = NULL;
  return report(arguments, &error) ? 0 : give_up(error);
}
