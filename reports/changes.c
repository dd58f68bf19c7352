#include "reports/changes.h"

#include "recording/names.h"
#include "reports/json.h"
#include "reports/verdict_wording.h"

enum { TRAIL_CALLERS = 2 };
static const char *const KIND_NAMES[CHANGE_KIND_COUNT] = {"new", "worse", "better", "gone", "same"};

static void append_figures(GString *text, const JudgedFinding *finding) {
  if (finding)
    g_string_append_printf(text, "%s%s (%s block%s)", text->len ? " -> " : "", duration_text(finding->max_ns).text,
                           count_text(finding->count).text, plural(finding->count));
}

static void append_change(GString *text, const Comparison *comparison, const Change *change) {
  const JudgedFinding *finding = change->after ?: change->before;
  g_autoptr(GString) figures = g_string_new(NULL);
  append_figures(figures, change->before);
  append_figures(figures, change->after);
  if (finding->stage != STAGE_RUNNING)
    g_string_append_printf(figures, " at %s", STAGE_NAMES[finding->stage]);
  if (change->newcomer)
    g_string_append_printf(figures, ", with a new part of %s:", duration_text(change->newcomer_ns).text);
  const Attribution *blame = change->newcomer ? &change->newcomer->blame : &finding->blame;
  g_autofree char *headline = blame_headline(blame, change->newcomer ? &(TimeSplit){0} : &finding->time);
  const char *directory = (change->after ? comparison->after : comparison->before)->directory;
  g_autofree char *trail = blame_trail(blame, directory, TRAIL_CALLERS);
  g_string_append_c(text, '\n');
  append_line(text, "%-7s %s   %s", KIND_NAMES[change->kind], figures->str, headline);
  if (*trail)
    append_line(text, "        %s", trail);
}

void changes_write_text(const Comparison *comparison, FILE *out) {
  unsigned counts[CHANGE_KIND_COUNT] = {0};
  g_autoptr(GString) text = g_string_new(NULL);
  for (guint i = 0; i < comparison->changes->len; i++) {
    const Change *change = &g_array_index(comparison->changes, Change, i);
    counts[change->kind]++;
    if (change->kind != CHANGE_SAME)
      append_change(text, comparison, change);
  }
  if (!text->len) {
    fprintf(out, "No difference in %u finding%s.\n", counts[CHANGE_SAME], plural(counts[CHANGE_SAME]));
    return;
  }
  const char *separator = "Findings, by their longest block: ";
  for (ChangeKind kind = 0; kind < CHANGE_KIND_COUNT; kind++) {
    if (counts[kind]) {
      fprintf(out, "%s%u %s", separator, counts[kind], KIND_NAMES[kind]);
      separator = ", ";
    }
  }
  fprintf(out, ".\n%s", text->str);
}

static cJSON *figures_json(const JudgedFinding *finding) {
  if (!finding)
    return cJSON_CreateNull();
  cJSON *object = cJSON_CreateObject();
  cJSON_AddNumberToObject(object, "count", (double)finding->count);
  cJSON_AddItemToObject(object, "total_ms", json_milliseconds(finding->total_ns));
  cJSON_AddItemToObject(object, "max_ms", json_milliseconds(finding->max_ns));
  return object;
}

static cJSON *change_json(const Change *change) {
  const JudgedFinding *finding = change->after ?: change->before;
  const char *operation = finding->blame.operation;
  cJSON *object = cJSON_CreateObject();
  cJSON_AddStringToObject(object, "id", finding->id);
  cJSON_AddStringToObject(object, "stage", STAGE_NAMES[finding->stage]);
  cJSON_AddStringToObject(object, "cause", CAUSE_NAMES[finding->blame.cause]);
  cJSON_AddItemToObject(object, "operation", operation ? cJSON_CreateString(operation) : cJSON_CreateNull());
  cJSON_AddItemToObject(object, "culprit", json_frame(finding->blame.culprit));
  cJSON_AddItemToObject(object, "new_contributor",
                        json_frame(change->newcomer ? change->newcomer->blame.culprit : NULL));
  cJSON_AddItemToObject(object, "before", figures_json(change->before));
  cJSON_AddItemToObject(object, "after", figures_json(change->after));
  return object;
}

void changes_write_json(const Comparison *comparison, FILE *out) {
  cJSON *root = cJSON_CreateObject();
  cJSON *lists[CHANGE_KIND_COUNT];
  for (ChangeKind kind = 0; kind < CHANGE_KIND_COUNT; kind++)
    lists[kind] = cJSON_AddArrayToObject(root, KIND_NAMES[kind]);
  for (guint i = 0; i < comparison->changes->len; i++) {
    const Change *change = &g_array_index(comparison->changes, Change, i);
    cJSON_AddItemToArray(lists[change->kind], change_json(change));
  }
  g_autofree char *text = cJSON_Print(root);
  fprintf(out, "%s\n", text);
  cJSON_Delete(root);
}
