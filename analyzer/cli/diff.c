#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/output.h"
#include "cli/policy.h"
#include "reports/changes.h"

// What was not measured would show as gone, or hide what is new.
static bool read_side(Side *side, const char *path, const Policy *policy, GError **error) {
  if (!side_read(side, path, policy, error))
    return false;
  if (!side->findings.has_loop)
    return refuse(error, "%s has no event loop to compare; loopspy report says why", path);
  if (!side->findings.is_whole)
    say("%s does not cover its whole run, so findings may be missing from it", path);
  return true;
}

static bool diff(const Arguments *arguments, GError **error) {
  const char *const *paths = (const char *const *)arguments->operands->pdata;
  const char *out_path = arguments_text(arguments, OPTION_REPORT_FILE);
  if (arguments->operands->len != 2)
    return refuse(error, "diff needs two recordings or JSON reports, as in: loopspy diff old.jsonl new.jsonl");
  g_autoptr(GArray) no_rules = g_array_new(false, false, sizeof(AllowRule));
  Policy policy = policy_of(arguments, no_rules);
  g_auto(Side) before = {0};
  g_auto(Side) after = {0};
  if (!output_may_replace(out_path, paths, error) || !read_side(&before, paths[0], &policy, error) ||
      !read_side(&after, paths[1], &policy, error))
    return false;
  FILE *out = output_open(out_path, error);
  if (!out)
    return false;
  g_autoptr(GArray) changes = diff_compare(&before.findings, &after.findings, policy.tolerance, 0);
  bool is_json = arguments_has(arguments, OPTION_DIFF_FORMAT)
                     ? arguments_number(arguments, OPTION_DIFF_FORMAT) == DIFF_AS_JSON
                     : out_path && g_str_has_suffix(out_path, ".json");
  (is_json ? changes_write_json : changes_write_text)(&(Comparison){&before.findings, &after.findings, changes}, out);
  return output_close(out, out_path, error);
}

int diff_main(Arguments *arguments) {
  g_autoptr(GError) error = NULL;
  return diff(arguments, &error) ? 0 : give_up(error);
}
