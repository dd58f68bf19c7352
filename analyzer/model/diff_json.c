// Reads the judged findings back from a JSON report. Its findings span processes, so the figures come from its blocks.
#include "common/units.h"
#include "model/diff.h"
#include "recording/names.h"

enum { KNOWN_SCHEMA_VERSION = 1 };
static const double LONGEST_MS = 1e12;

static const cJSON *member(const cJSON *object, const char *key) {
  return cJSON_GetObjectItemCaseSensitive(object, key);
}

static const char *text_at(const cJSON *object, const char *key) {
  return g_intern_string(cJSON_GetStringValue(member(object, key)));
}

static double number_at(const cJSON *object, const char *key, double most) {
  double number = cJSON_GetNumberValue(member(object, key));
  return number > 0 ? MIN(number, most) : 0;
}

static uint32_t count_at(const cJSON *object, const char *key) {
  return number_at(object, key, INT32_MAX);
}

static uint64_t duration_at(const cJSON *object, const char *key) {
  return number_at(object, key, LONGEST_MS) * NS_PER_MS;
}

static int index_at(const cJSON *object, const char *key, const char *const *names) {
  return MAX(name_index(names, text_at(object, key)), 0);
}

static Attribution blame_of(const cJSON *finding) {
  const cJSON *culprit = member(finding, "culprit"), *call = member(finding, "call");
  Frame frame = {.function = text_at(culprit, "function"),
                 .file = text_at(culprit, "file"),
                 .module = text_at(culprit, "module"),
                 .offset = g_ascii_strtoull(text_at(culprit, "offset") ?: "", NULL, 16),
                 .function_offset = g_ascii_strtoull(text_at(culprit, "function_offset") ?: "", NULL, 16),
                 .line = count_at(culprit, "line"),
                 .language = index_at(culprit, "language", LANGUAGE_NAMES)};
  return (Attribution){.culprit = cJSON_IsObject(culprit) ? frame_intern(&frame) : NULL,
                       .operation = text_at(finding, "operation"),
                       .call = text_at(call, "name"),
                       .target = text_at(call, "target"),
                       .cause = index_at(finding, "cause", CAUSE_NAMES)};
}

static Path *path_of(const cJSON *list) {
  Path *path = g_malloc0(sizeof *path + (size_t)cJSON_GetArraySize(list) * sizeof *path->steps);
  for (const cJSON *step = list ? list->child : NULL; step; step = step->next)
    path->steps[path->length++] = (uint32_t)g_ascii_strtoull(cJSON_GetStringValue(step) ?: "", NULL, 16);
  return path;
}

static void contributor_free(void *contributor) {
  g_free((void *)((Contributor *)contributor)->path);
  g_free(contributor);
}

static GPtrArray *contributors_of(const cJSON *list) {
  GPtrArray *contributors = g_ptr_array_new_with_free_func(contributor_free);
  for (const cJSON *json = list ? list->child : NULL; json; json = json->next) {
    Contributor contributor = {.blame = blame_of(json),
                               .path = path_of(member(json, "path")),
                               .is_spread = cJSON_IsTrue(member(json, "spread")),
                               .count = count_at(json, "count"),
                               .total_ns = duration_at(json, "total_ms"),
                               .max_ns = duration_at(json, "max_ms"),
                               .max_own_ns = duration_at(json, "max_own_ms"),
                               .evidence = count_at(json, "evidence")};
    g_ptr_array_add(contributors, g_memdup2(&contributor, sizeof contributor));
  }
  return contributors;
}

static bool is_judged(const Scope *scope, const cJSON *loop, Stage stage) {
  return loop && !scope_of_block(scope, (int32_t)count_at(loop, "pid"), text_at(loop, "process"),
                                 index_at(loop, "role", ROLE_NAMES), stage);
}

// `findings` has the JSON of each finding by id, and `judged` those that the set has so far.
static void add_block(FindingSet *set, const cJSON *block, uint64_t time_ns, GHashTable *findings, GHashTable *judged) {
  const char *id = text_at(block, "finding");
  const cJSON *json = id ? g_hash_table_lookup(findings, id) : NULL;
  JudgedFinding *finding = g_hash_table_lookup(judged, id);
  if (!json)
    return;
  if (!finding) {
    g_autoptr(GPtrArray) contributors = contributors_of(member(json, "contributors"));
    finding = judged_finding_new(contributors);
    finding->was_sampled = cJSON_GetArraySize(member(json, "stack")) > 0;
    g_strlcpy(finding->id, id, sizeof finding->id);
    finding->stage = index_at(block, "stage", STAGE_NAMES);
    finding->blame = blame_of(json);
    g_ptr_array_add(set->findings, finding);
    g_hash_table_insert(judged, (char *)id, finding);
  }
  const cJSON *several = member(block, "stands_for");
  finding->count += several ? count_at(several, "count") : 1;
  finding->total_ns += several ? duration_at(several, "total_ms") : time_ns;
  finding->max_ns = MAX(finding->max_ns, time_ns);
}

static void add_blocks(FindingSet *set, const cJSON *report, const Scope *scope) {
  g_autoptr(GHashTable) loops = g_hash_table_new(NULL, NULL);
  g_autoptr(GHashTable) findings = g_hash_table_new(NULL, NULL);
  g_autoptr(GHashTable) judged = g_hash_table_new(NULL, NULL);
  for (cJSON *loop = member(report, "loops")->child; loop; loop = loop->next) {
    g_hash_table_insert(loops, GUINT_TO_POINTER(count_at(loop, "id")), loop);
    set->has_loop |= is_judged(scope, loop, STAGE_RUNNING);
  }
  for (cJSON *finding = member(report, "findings")->child; finding; finding = finding->next)
    g_hash_table_insert(findings, (char *)text_at(finding, "id"), finding);
  for (const cJSON *block = member(report, "blocks")->child; block; block = block->next) {
    uint64_t time_ns = duration_at(block, scope->wall ? "duration_ms" : "own_ms");
    const cJSON *loop = g_hash_table_lookup(loops, GUINT_TO_POINTER(count_at(block, "loop")));
    if (time_ns >= set->threshold_ns && is_judged(scope, loop, index_at(block, "stage", STAGE_NAMES)) &&
        duration_at(block, "start_ms") + duration_at(block, "duration_ms") >= scope->warmup_ns)
      add_block(set, block, time_ns, findings, judged);
  }
}

static void add_starvation(GArray *peaks, PoolPeak peak, const cJSON *starvation) {
  const cJSON *group;
  peak.wait_ns = 0;
  cJSON_ArrayForEach(group, member(starvation, "waiters")) {
    peak.wait_ns = MAX(peak.wait_ns, duration_at(group, "max_wait_ms"));
  }
  cJSON_ArrayForEach(group, member(starvation, "holders")) {
    peak.holder = text_at(group, "kind");
    g_array_append_val(peaks, peak);
  }
}

static GArray *peaks_of(const cJSON *list) {
  GArray *peaks = g_array_new(false, false, sizeof(PoolPeak));
  for (const cJSON *pool = list ? list->child : NULL; pool; pool = pool->next) {
    PoolPeak peak = {text_at(pool, "process"), text_at(pool, "kind"), count_at(member(pool, "queue_depth"), "max"),
                     .wait_ns = duration_at(member(pool, "wait_ms"), "max")};
    g_array_append_val(peaks, peak);
    const cJSON *starvation;
    cJSON_ArrayForEach(starvation, member(pool, "starvations")) {
      add_starvation(peaks, peak, starvation);
    }
  }
  return peaks;
}

static bool is_whole(const cJSON *report) {
  const cJSON *gap, *summary = member(report, "summary");
  cJSON_ArrayForEach(gap, member(report, "gaps")) {
    if (!g_strcmp0(text_at(gap, "kind"), GAP_KIND_NAMES[GAP_LOOPS]) && !text_at(gap, "process"))
      return false;
  }
  return !cJSON_IsFalse(member(summary, "complete")) && !count_at(summary, "omitted_findings");
}

bool finding_set_of_json(FindingSet *set, const cJSON *report, const Scope *scope, GError **error) {
  uint32_t version = count_at(report, "schema_version");
  if (version > KNOWN_SCHEMA_VERSION) {
    g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_INVAL, "a report of schema version %u needs a newer loopspy",
                version);
    return false;
  }
  if (!version || !cJSON_IsArray(member(report, "loops")) || !cJSON_IsArray(member(report, "findings")) ||
      !cJSON_IsArray(member(report, "blocks"))) {
    g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_INVAL, "neither a recording nor a JSON report of loopspy");
    return false;
  }
  const cJSON *summary = member(report, "summary");
  *set = (FindingSet){.findings = g_ptr_array_new_with_free_func(judged_finding_free),
                      .wall = scope->wall,
                      .threshold_ns = duration_at(summary, "threshold_ms"),
                      .directory = text_at(cJSON_GetArrayItem(member(report, "recordings"), 0), "directory"),
                      .is_whole = is_whole(report)};
  set->pools = peaks_of(member(report, "threadpools"));
  add_blocks(set, report, scope);
  finding_set_sort(set);
  return true;
}
