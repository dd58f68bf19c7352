// Writes allow rules as loopspy.json has them, and finds the one that would accept a breach.
#include <cJSON.h>
#include <string.h>

#include "common/units.h"
#include "recording/names.h"
#include "reports/repository.h"
#include "reports/verdict_wording.h"

static const uint64_t CEILING_STEP_NS = 10 * NS_PER_MS;
static const double CEILING_HEADROOM = 1.5;

char *rule_text(const AllowRule *rule, const char *reason) {
  g_autofree char *ceiling = rule->ceiling_ns ? g_strdup_printf("%.10gms", (double)rule->ceiling_ns / NS_PER_MS) : NULL;
  g_autofree char *fingerprint = rule->fingerprint ? g_strdup_printf("%08x", rule->fingerprint) : NULL;
  const char *const members[][2] = {{"function", rule->function},
                                    {"file", rule->file},
                                    {"fingerprint", fingerprint},
                                    {"call", rule->call},
                                    {"cause", rule->cause ? CAUSE_NAMES[rule->cause] : NULL},
                                    {"max", ceiling},
                                    {"reason", reason}};
  cJSON *object = cJSON_CreateObject();
  for (size_t i = 0; i < G_N_ELEMENTS(members); i++)
    if (members[i][1])
      cJSON_AddStringToObject(object, members[i][0], members[i][1]);
  char *text = cJSON_PrintUnformatted(object);
  cJSON_Delete(object);
  return text;
}

// As much of the path as holds in every checkout.
static const char *file_for_rule(const Frame *frame) {
  if (!frame->file)
    return frame->module;
  g_autofree char *path = repository_path(frame);
  g_autofree char *base_name = g_path_get_basename(frame->file);
  return g_intern_string(path && g_str_has_suffix(frame->file, path) ? path : base_name);
}

// The narrowest that there are words for. Returns false when nothing is known of the block.
static bool rule_for(const Attribution *blame, AllowRule *rule) {
  const Frame *culprit = blame->culprit;
  *rule = (AllowRule){.reason = "why this is acceptable"};
  if (blame->cause == CAUSE_GC || blame->cause == CAUSE_MANY_CALLBACKS) {
    rule->cause = blame->cause;
  } else if (culprit) {
    rule->function = culprit->function && *culprit->function ? culprit->function : NULL;
    rule->file = file_for_rule(culprit);
    // Many functions of a file may be "<lambda>".
    rule->fingerprint = !rule->function || strchr("<(", *rule->function) ? culprit->fingerprint : 0;
  }
  if (!rule->cause && !rule->function && !rule->fingerprint)
    rule->call = blame->operation ?: blame->call;
  return rule->cause || rule->function || rule->file || rule->call;
}

char *breach_remedy(const Verdict *verdict, const Breach *breach) {
  GString *text = g_string_new(NULL);
  AllowRule rule;
  if (!breach->finding)
    return g_string_free(text, false);
  if (breach->outgrown) {
    rule = *breach->outgrown;
    append_line(text, "It has outgrown its allow rule's %s. To accept it, change the rule in %s to:",
                duration_text(rule.ceiling_ns).text, verdict->policy->config);
  } else if (rule_for(&breach->finding->blame, &rule)) {
    append_line(text, "To accept it, add this to \"allow\" in %s:", verdict->policy->config);
  } else {
    append_line(text, "It has no stack, so no allow rule can accept it.");
    return g_string_free(text, false);
  }
  uint64_t wanted_ns = (double)MAX(breach->finding->max_ns, rule.ceiling_ns) * CEILING_HEADROOM;
  rule.ceiling_ns = (wanted_ns / CEILING_STEP_NS + 1) * CEILING_STEP_NS;
  g_autofree char *json = rule_text(&rule, rule.reason);
  append_line(text, "  %s", json);
  return g_string_free(text, false);
}
