#include <errno.h>
#include <inttypes.h>

#include "cli/commands.h"
#include "cli/config.h"
#include "cli/input.h"
#include "cli/messages.h"
#include "cli/output.h"
#include "cli/policy.h"
#include "cli/rotated.h"
#include "cli/supervise.h"
#include "common/settings.h"
#include "record/control.h"
#include "recording/joiner.h"
#include "reports/json.h"
#include "reports/verdict.h"

static const int EXIT_STATUSES[OUTCOME_COUNT] = {
    [OUTCOME_BROKEN] = EXIT_LIMIT_BROKEN,
    [OUTCOME_UNJUDGED] = EXIT_TROUBLE,
    [OUTCOME_COMMAND_FAILED] = EXIT_COMMAND_FAILED,
};

static void write_baseline(const Verdict *verdict, FILE *out) {
  json_write(verdict->report, out);
}

static const struct {
  OptionId option;
  void (*write)(const Verdict *verdict, FILE *out);
} FILES[] = {
    {OPTION_JUNIT, verdict_write_junit}, {OPTION_SARIF, verdict_write_sarif}, {OPTION_SAVE_BASELINE, write_baseline}};

static bool check_operands(const Arguments *arguments, GError **error) {
  if (arguments->program && arguments->operands->len)
    return refuse(error, "check takes recordings or a command, not both; was '%s' meant as an option's value?",
                  (char *)arguments->operands->pdata[0]);
  if (!arguments->program && !arguments->operands->len)
    return refuse(error, "check needs a recording, or a command after '--'");
  for (OptionId id = 0; !arguments->program && id < OPTION_COUNT; id++)
    if (OPTIONS[id].variable && arguments->values[id].source == SOURCE_FLAG)
      return refuse(error, "--%s steers a recording as it is made, so it needs '-- COMMAND'", OPTIONS[id].name);
  return true;
}

static bool check_files(const Arguments *arguments, const Policy *policy, GError **error) {
  const char *inputs[] = {policy->config, arguments_text(arguments, OPTION_BASELINE), NULL};
  const char *config_alone[] = {policy->config, NULL};
  for (size_t i = 0; i < G_N_ELEMENTS(FILES); i++)
    if (!output_may_replace(arguments_text(arguments, FILES[i].option),
                            FILES[i].option == OPTION_SAVE_BASELINE ? config_alone : inputs, error))
      return false;
  return true;
}

static bool has_limit(const Policy *policy, LimitId first, LimitId last) {
  for (LimitId id = first; id <= last; id++)
    if (policy->limits[id].name)
      return true;
  return false;
}

// Without a limit on blocks, any finding that is new or worse fails. One that the baseline lacks may have been just
// under its threshold.
static void adopt_baseline(Policy *policy, const FindingSet *baseline) {
  policy->baseline = baseline;
  if (!has_limit(policy, LIMIT_BLOCK, LIMIT_BLOCKED))
    policy->limits[LIMIT_BLOCK] =
        (Limit){OPTIONS[OPTION_MAX_BLOCK].name, tolerance_ceiling_ns(policy->tolerance, baseline->threshold_ns)};
}

static void set_duration(Arguments *arguments, OptionId id, uint64_t duration_ns) {
  g_autofree char *text = g_strdup_printf("%" PRIu64 "us", (uint64_t)(duration_ns / NS_PER_US));
  arguments_set(arguments, id, SOURCE_FLAG, text, NULL);
}

static void fit_settings(Arguments *arguments, const Policy *policy) {
  uint64_t finest_ns = MAX(policy_finest_limit_ns(policy), MIN_THRESHOLD_NS);
  if (finest_ns < arguments_number(arguments, OPTION_THRESHOLD))
    set_duration(arguments, OPTION_THRESHOLD, finest_ns);
  if (!arguments_has(arguments, OPTION_INTERVAL))
    set_duration(arguments, OPTION_INTERVAL, policy_interval_ns(policy));
}

// Adds the recording's files to the operands.
static bool record_command(Arguments *arguments, const Policy *policy, int *wait_status, GError **error) {
  if (!arguments_read_variables(arguments, error))
    return false;
  fit_settings(arguments, policy);
  arguments_export(arguments);
  g_auto(Launch) launch = {0};
  if (!supervise(&launch, arguments->program, wait_status, error))
    return false;
  recorder_catch_up(launch.control);
  recorder_finish(launch.control);
  return rotated_add_run(arguments->operands, launch.recording, launch.control) ||
         refuse(error, "%s: the recording is incomplete: it could not be written, or was deleted", launch.recording);
}

// The summary is a courtesy, so failing to write it does not change the verdict.
static void tell_github(const Verdict *verdict) {
  verdict_write_annotations(verdict, stdout);
  const char *path = g_getenv("GITHUB_STEP_SUMMARY");
  if (!path || !*path)
    return;
  FILE *out = fopen(path, "ae");
  if (out)
    verdict_write_step_summary(verdict, out);
  if (!out || !output_close(out, path, NULL))
    say("cannot write the step summary %s: %s", path, g_strerror(errno));
}

static int deliver(const Arguments *arguments, const Verdict *verdict) {
  int status = EXIT_STATUSES[verdict->outcome];
  if (arguments->program)
    putchar('\n');
  verdict_write_text(verdict, stdout);
  g_autofree char *next_step =
      arguments->program ? next_step_line_for((const char *const *)arguments->operands->pdata) : NULL;
  if (next_step)
    printf("\n%s", next_step);
  if (!g_strcmp0(g_getenv("GITHUB_ACTIONS"), "true"))
    tell_github(verdict);
  for (size_t i = 0; i < G_N_ELEMENTS(FILES); i++) {
    const char *path = arguments_text(arguments, FILES[i].option);
    g_autoptr(GError) error = NULL;
    FILE *out = path ? output_open(path, &error) : NULL;
    if (out) {
      FILES[i].write(verdict, out);
      output_close(out, path, &error);
    }
    if (error) {
      say("%s", error->message);
      status = status ?: EXIT_TROUBLE;
    }
  }
  return status;
}

static int judge(Arguments *arguments, const Policy *policy) {
  g_autoptr(GError) error = NULL;
  int wait_status = 0;
  if (arguments->program && !record_command(arguments, policy, &wait_status, &error))
    return give_up(error);
  rotated_arrange(arguments->operands);
  g_auto(Joiner) joiner = {0};
  g_autoptr(Gate) gate = gate_new(policy);
  for (char **path = (char **)arguments->operands->pdata; *path; path++)
    if (!input_read_file(*path, joiner_sink(&joiner, gate_sink(gate, *path)), &error))
      return give_up(error);
  return deliver(arguments, gate_judge(gate, wait_status));
}

int check_main(Arguments *arguments) {
  g_autoptr(GError) error = NULL;
  g_autoptr(GArray) rules = g_array_new(false, false, sizeof(AllowRule));
  g_autofree char *config = config_find(arguments);
  if (!check_operands(arguments, &error) || (config && !config_read(config, arguments, rules, &error)))
    return give_up(error);
  Policy policy = policy_of(arguments, rules);
  policy.config = config ?: CONFIG_NAME;
  const char *baseline_path = arguments_text(arguments, OPTION_BASELINE);
  g_auto(Side) baseline = {0};
  if (!check_files(arguments, &policy, &error) ||
      (baseline_path && !side_read(&baseline, baseline_path, &policy, &error)))
    return give_up(error);
  if (baseline_path)
    adopt_baseline(&policy, &baseline.findings);
  if (has_limit(&policy, 0, LIMIT_COUNT - 1))
    return judge(arguments, &policy);
  say("check needs a limit, such as --max-block 100ms, or a " CONFIG_NAME " that has one");
  return EXIT_TROUBLE;
}
