#include "cli/policy.h"

#include <string.h>

#include "cli/input.h"
#include "cli/json_file.h"

enum { MAX_REPORT_BYTES = 500 * 1000 * 1000 };

static const OptionId LIMIT_OPTIONS[LIMIT_COUNT] = {
    [LIMIT_BLOCK] = OPTION_MAX_BLOCK,           [LIMIT_DELAY_P99] = OPTION_MAX_DELAY_P99,
    [LIMIT_BLOCKED] = OPTION_MAX_BLOCKED,       [LIMIT_QUEUE_DEPTH] = OPTION_MAX_QUEUE_DEPTH,
    [LIMIT_QUEUE_WAIT] = OPTION_MAX_QUEUE_WAIT,
};

Policy policy_of(const Arguments *arguments, GArray *rules) {
  Policy policy = {
      .scope = {.wall = arguments_number(arguments, OPTION_WALL),
                .include_startup = arguments_number(arguments, OPTION_INCLUDE_STARTUP),
                .include_workers = arguments_number(arguments, OPTION_INCLUDE_WORKERS),
                .processes = arguments_texts(arguments, OPTION_PROCESS),
                .warmup_ns = arguments_number(arguments, OPTION_WARMUP)},
      .rules = rules,
      .tolerance = {arguments_number(arguments, OPTION_TOLERANCE),
                    strchr(arguments_text(arguments, OPTION_TOLERANCE), '%')},
  };
  for (LimitId id = 0; id < LIMIT_COUNT; id++)
    if (arguments_has(arguments, LIMIT_OPTIONS[id]))
      policy.limits[id] = (Limit){OPTIONS[LIMIT_OPTIONS[id]].name, arguments_number(arguments, LIMIT_OPTIONS[id])};
  return policy;
}

static bool read_recording(Side *side, const char *path, const Policy *policy, GError **error) {
  side->gate = gate_new(policy);
  if (!input_read_alone(path, gate_sink(side->gate, path), error))
    return false;
  side->findings = gate_findings(side->gate);
  return true;
}

bool side_read(Side *side, const char *path, const Policy *policy, GError **error) {
  // The name is for one that is damaged, so that it gets the error of its own kind.
  if (input_is_recording(path) || g_str_has_suffix(path, ".jsonl") || g_str_has_suffix(path, ".jsonl.gz"))
    return read_recording(side, path, policy, error);
  g_autoptr(cJSON) report = json_file_read(path, MAX_REPORT_BYTES, error);
  if (!report)
    return false;
  if (finding_set_of_json(&side->findings, report, &policy->scope, error))
    return true;
  g_prefix_error(error, "%s: ", path);
  return false;
}

void side_clear(Side *side) {
  finding_set_clear(&side->findings);
  g_clear_pointer(&side->gate, gate_free);
}
