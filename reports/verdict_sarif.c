// SARIF 2.1.0: a rule for each limit, a result for each breach, and a notification for each doubt.
#include <cJSON.h>

#include "common/settings.h"
#include "reports/repository.h"
#include "reports/verdict.h"
#include "reports/verdict_wording.h"

static cJSON *append_object(cJSON *array) {
  cJSON *object = cJSON_CreateObject();
  cJSON_AddItemToArray(array, object);
  return object;
}

// In a message, braces would be placeholders and brackets links.
static void add_message(cJSON *parent, const char *key, const char *text) {
  static const char *const ESCAPES[][2] = {{"{", "{{"}, {"}", "}}"}, {"\\", "\\\\"}, {"[", "\\["}, {"]", "\\]"}};
  g_autoptr(GString) escaped = g_string_new(text);
  for (size_t i = 0; i < G_N_ELEMENTS(ESCAPES); i++)
    g_string_replace(escaped, ESCAPES[i][0], ESCAPES[i][1], 0);
  cJSON_AddStringToObject(cJSON_AddObjectToObject(parent, key), "text", g_strchomp(escaped->str));
}

// Code scanning refuses a result without a file, so one that has none in the repository points at the limits.
static void add_location(cJSON *result, const Verdict *verdict, const Frame *frame) {
  g_autofree char *path = repository_path(frame);
  g_autofree char *config = repository_path(&(Frame){.file = verdict->policy->config});
  g_autofree char *uri = g_uri_escape_string(path ?: config ?: "loopspy.json", "/", false);
  cJSON *location = append_object(cJSON_AddArrayToObject(result, "locations"));
  cJSON *physical = cJSON_AddObjectToObject(location, "physicalLocation");
  cJSON *artifact = cJSON_AddObjectToObject(physical, "artifactLocation");
  cJSON_AddStringToObject(artifact, "uri", uri);
  cJSON_AddStringToObject(artifact, "uriBaseId", "%SRCROOT%");
  cJSON_AddNumberToObject(cJSON_AddObjectToObject(physical, "region"), "startLine", path ? MAX(frame->line, 1) : 1);
  if (frame && frame->function) {
    cJSON *logical = append_object(cJSON_AddArrayToObject(location, "logicalLocations"));
    cJSON_AddStringToObject(logical, "name", frame->function);
    cJSON_AddStringToObject(logical, "kind", "function");
  }
}

static void add_result(cJSON *results, const Verdict *verdict, const Breach *breach) {
  cJSON *result = append_object(results);
  cJSON_AddStringToObject(result, "ruleId", verdict->policy->limits[breach->limit].name);
  cJSON_AddStringToObject(result, "level", "error");
  g_autofree char *headline = breach_headline(verdict, breach);
  g_autofree char *details = breach_details(verdict, breach);
  g_autofree char *message = g_strconcat(headline, "\n", details, NULL);
  add_message(result, "message", message);
  add_location(result, verdict, breach_frame(breach));
  if (!breach->finding)
    return;
  cJSON_AddStringToObject(cJSON_AddObjectToObject(result, "partialFingerprints"), "loopspyFinding/v1",
                          breach->finding->id);
  g_autofree char *remedy = breach_remedy(verdict, breach);
  cJSON_AddStringToObject(cJSON_AddObjectToObject(result, "properties"), "remedy", g_strchomp(remedy));
}

static void add_driver(cJSON *run, const Verdict *verdict) {
  cJSON *driver = cJSON_AddObjectToObject(cJSON_AddObjectToObject(run, "tool"), "driver");
  cJSON_AddStringToObject(driver, "name", "loopspy");
  cJSON_AddStringToObject(driver, "version", LOOPSPY_VERSION);
  cJSON *rules = cJSON_AddArrayToObject(driver, "rules");
  for (LimitId id = 0; id < LIMIT_COUNT; id++) {
    if (!verdict->policy->limits[id].name)
      continue;
    cJSON *rule = append_object(rules);
    cJSON_AddStringToObject(rule, "id", verdict->policy->limits[id].name);
    g_autofree char *limit = limit_text(verdict, id);
    g_autofree char *description = g_strconcat("Over the limit ", limit, NULL);
    add_message(rule, "shortDescription", description);
  }
}

static void add_notification(cJSON *notifications, const char *cause, const char *remedy) {
  cJSON *notification = append_object(notifications);
  cJSON_AddStringToObject(notification, "level", "error");
  g_autoptr(GString) message = g_string_new(NULL);
  append_line(message, "%s %s", cause, remedy ?: "");
  add_message(notification, "message", message->str);
}

static void add_invocation(cJSON *run, const Verdict *verdict) {
  cJSON *invocation = append_object(cJSON_AddArrayToObject(run, "invocations"));
  cJSON_AddBoolToObject(invocation, "executionSuccessful", !verdict->doubts->len && !verdict->wait_status);
  cJSON *notifications = cJSON_AddArrayToObject(invocation, "toolExecutionNotifications");
  for (guint i = 0; i < verdict->doubts->len; i++) {
    const Doubt *doubt = &g_array_index(verdict->doubts, Doubt, i);
    add_notification(notifications, doubt->cause, doubt->remedy);
  }
  g_autofree char *failure = command_failure(verdict);
  if (failure)
    add_notification(notifications, failure, NULL);
}

void verdict_write_sarif(const Verdict *verdict, FILE *out) {
  cJSON *log = cJSON_CreateObject();
  cJSON_AddStringToObject(log, "$schema", "https://json.schemastore.org/sarif-2.1.0.json");
  cJSON_AddStringToObject(log, "version", "2.1.0");
  cJSON *run = append_object(cJSON_AddArrayToObject(log, "runs"));
  add_driver(run, verdict);
  add_invocation(run, verdict);
  cJSON *results = cJSON_AddArrayToObject(run, "results");
  for (guint i = 0; i < verdict->breaches->len; i++)
    add_result(results, verdict, &g_array_index(verdict->breaches, Breach, i));
  g_autofree char *text = cJSON_Print(log);
  fprintf(out, "%s\n", text);
  cJSON_Delete(log);
}
