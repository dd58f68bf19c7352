#include "reports/html/data.h"

#include <math.h>

#include "common/units.h"
#include "recording/names.h"
#include "recording/order.h"
#include "reports/html/packed.h"
#include "reports/json.h"
#include "reports/profile.h"
#include "reports/wording.h"

// These bound the page's size. It says how many were left out.
enum { MAX_FULL_FINDINGS = 2000, MAX_CONTRIBUTORS = 50, MAX_CALLS = 1000, MAX_TOLD_STARVATIONS = 20 };

static cJSON *text_item(const char *text) {
  g_autofree char *safe = terminal_safe(text);
  return cJSON_CreateString(safe);
}

// Whatever is not known is left out.
static void add_text(cJSON *object, const char *key, const char *text) {
  if (text)
    cJSON_AddItemToObjectCS(object, key, text_item(text));
}

static void take_text(cJSON *object, const char *key, char *text) {
  add_text(object, key, text);
  g_free(text);
}

static void take_packed(cJSON *object, const char *key, GString *packed) {
  cJSON_AddStringToObject(object, key, packed->str);
  g_string_free(packed, true);
}

static void add_time(cJSON *object, const char *key, uint64_t duration_ns) {
  cJSON_AddItemToObjectCS(object, key, json_milliseconds(duration_ns));
}

static cJSON *append_object(cJSON *array) {
  cJSON *object = cJSON_CreateObject();
  cJSON_AddItemToArray(array, object);
  return object;
}

static void add_series(cJSON *owner, const char *key, const Series *series, bool of_max) {
  cJSON *object = cJSON_AddObjectToObject(owner, key);
  add_time(object, "start", series->start_ns);
  cJSON_AddNumberToObject(object, "step", (double)series->step_ns / NS_PER_MS);
  GString *values = g_string_new(NULL);
  for (uint32_t i = 0; i < series->count; i++)
    pack(values, llround(of_max ? series->points[i].max : 100 * series->points[i].mean));
  take_packed(object, "values", values);
}

static void add_figures(cJSON *object, const LoopFigures *figures) {
  cJSON_AddNumberToObject(object, "iterations", (double)figures->iterations.count);
  cJSON_AddNumberToObject(object, "utilization", figures->utilization);
  cJSON_AddNumberToObject(object, "blockCount", (double)figures->block_count);
  add_time(object, "observed", figures->observed_ns);
  add_time(object, "blocked", figures->blocked_ns);
  add_time(object, "longestBlock", figures->max_block_ns);
  add_time(object, "delayP99", figures->delay_ns.p99);
  add_time(object, "iterationP50", figures->iteration_ns.p50);
  add_time(object, "iterationP99", figures->iteration_ns.p99);
}

static void add_loop(cJSON *object, const Loop *loop, GHashTable *process_index) {
  cJSON_AddNumberToObject(object, "process", GPOINTER_TO_UINT(g_hash_table_lookup(process_index, loop->process)));
  cJSON_AddNumberToObject(object, "tid", loop->tid);
  add_text(object, "thread", loop->thread);
  add_text(object, "role", ROLE_NAMES[loop->role]);
  if (loop->role == ROLE_HELPER)
    return;
  add_time(object, "start", loop->start_ns);
  add_time(object, "end", loop->end_ns);
  add_figures(object, &loop->figures);
  add_series(object, "busy", &loop->utilization, false);
  const Histogram *iterations = &loop->figures.iterations;
  GString *buckets = g_string_new(NULL);
  for (uint32_t i = 0; i < iterations->bucket_count; i++) {
    pack(buckets, iterations->buckets[i].count);
    pack(buckets, llround(iterations->sums[i]));
  }
  take_packed(object, "histogram", buckets);
}

static void add_contributors(cJSON *object, const GPtrArray *contributors, const char *directory) {
  cJSON *list = cJSON_AddArrayToObject(object, "contributors");
  for (guint i = 0; i < MIN(contributors->len, MAX_CONTRIBUTORS); i++) {
    const Contributor *contributor = contributors->pdata[i];
    cJSON *item = append_object(list);
    add_time(item, "total", contributor->total_ns);
    take_text(item, "headline", contributor_headline(contributor));
    take_text(item, "trail", blame_trail(&contributor->blame, directory, 2));
  }
  cJSON_AddNumberToObject(object, "contributorCount", contributors->len);
}

static void add_finding_detail(cJSON *object, const Finding *finding, Outline *outline, const char *directory) {
  const Attribution *blame = &finding->blame;
  add_text(object, "advice", finding->advice);
  if (finding_is_composite(finding))
    add_contributors(object, finding->contributors, directory);
  add_text(object, "operation", blame->operation);
  add_text(object, "call", blame->call);
  add_text(object, "target", blame->target);
  add_text(object, "phase", blame->phase);
  take_text(object, "source", blame->culprit && blame->culprit->file ? frame_place(blame->culprit, NULL) : NULL);
  const TimeSplit *time = &finding->tally.time;
  cJSON *split = cJSON_AddObjectToObject(object, "split");
  add_time(split, "cpu", time->cpu_ns);
  add_time(split, "gc", time->gc_ns);
  add_time(split, "wait", time->wait_ns);
  add_time(split, "runqueue", time->runqueue_ns);
  add_time(split, "stopped", time->stopped_ns);
  GString *stack = g_string_new(NULL);
  for (uint32_t i = 0; blame->stack && i < blame->stack->depth; i++)
    pack(stack, outline_label(outline, blame->stack->frames[i], directory)->id);
  take_packed(object, "stack", stack);
}

static void add_finding(cJSON *object, const Finding *finding, Outline *outline, bool in_full) {
  const char *directory = finding->longest->loop->process->run->header.directory;
  const Attribution *blame = &finding->blame;
  add_text(object, "id", finding->id);
  add_text(object, "apart", finding_apart(finding));
  add_text(object, "cause", CAUSE_NAMES[blame->cause]);
  take_text(object, "headline", finding_headline(finding));
  if (blame->culprit)
    cJSON_AddNumberToObject(object, "culprit", outline_label(outline, blame->culprit, directory)->id);
  if (in_full)
    add_finding_detail(object, finding, outline, directory);
}

static int compare_waits(const void *first, const void *second) {
  const Starvation *a = *(const Starvation **)first, *b = *(const Starvation **)second;
  return ORDER(b->max_wait_ns, a->max_wait_ns);
}

static void add_starvations(cJSON *object, const Pool *pool) {
  g_autoptr(GPtrArray) worst_first = g_ptr_array_new();
  g_ptr_array_extend(worst_first, pool->starvations, NULL, NULL);
  g_ptr_array_sort(worst_first, compare_waits);
  GString *stretches = g_string_new(NULL);
  cJSON *stories = cJSON_AddArrayToObject(object, "stories");
  for (guint i = 0; i < worst_first->len; i++) {
    const Starvation *starvation = worst_first->pdata[i];
    pack(stretches, starvation->start_ns / NS_PER_US);
    pack(stretches, starvation->duration_ns / NS_PER_US);
    if (i < MAX_TOLD_STARVATIONS) {
      g_autofree char *story = starvation_text(starvation, pool->process->run->header.directory);
      cJSON_AddItemToArray(stories, text_item(story));
    }
  }
  take_packed(object, "starvations", stretches);
}

static void add_pool(cJSON *object, const Pool *pool, GHashTable *process_index) {
  cJSON_AddNumberToObject(object, "process", GPOINTER_TO_UINT(g_hash_table_lookup(process_index, pool->process)));
  add_text(object, "kind", pool->kind);
  add_text(object, "advice", pool->advice);
  cJSON_AddBoolToObject(object, "sampled", pool->sampled);
  cJSON_AddNumberToObject(object, "size", pool->size);
  cJSON_AddNumberToObject(object, "jobs", (double)pool->all.jobs);
  cJSON_AddNumberToObject(object, "unfinished", (double)pool->unfinished);
  cJSON_AddNumberToObject(object, "maxDepth", (double)pool->depth.max);
  cJSON_AddNumberToObject(object, "meanDepth", pool->mean_depth);
  cJSON_AddNumberToObject(object, "meanBusy", pool->mean_busy);
  if (pool->all.wait_ns.count || pool->max_wait_ns)
    add_time(object, "longestWait", pool->max_wait_ns);
  add_series(object, "depth", &pool->depth_series, true);
  add_starvations(object, pool);
  cJSON *kinds = cJSON_AddArrayToObject(object, "kinds");
  for (guint i = 0; i < pool->by_kind->len; i++) {
    const JobFigures *figures = pool->by_kind->pdata[i];
    cJSON *kind = append_object(kinds);
    add_text(kind, "kind", figures->kind);
    cJSON_AddNumberToObject(kind, "jobs", (double)figures->jobs);
    if (figures->wait_ns.count) {
      add_time(kind, "waitP50", histogram_quantile(&figures->wait_ns, 0.5));
      add_time(kind, "waitMax", figures->wait_ns.max);
    }
    if (figures->run_ns.count) {
      add_time(kind, "runP50", histogram_quantile(&figures->run_ns, 0.5));
      add_time(kind, "runMax", figures->run_ns.max);
    }
  }
}

static void add_processes_and_their_parts(cJSON *data, const Report *report) {
  g_autoptr(GHashTable) process_index = g_hash_table_new(NULL, NULL);
  cJSON *processes = cJSON_AddArrayToObject(data, "processes");
  for (guint i = 0; i < report->processes->len; i++) {
    const Process *process = report->processes->pdata[i];
    g_hash_table_insert(process_index, (void *)process, GUINT_TO_POINTER(i));
    cJSON *object = append_object(processes);
    add_text(object, "name", process->name ?: "?");
    add_text(object, "host", process->run->header.host);
    cJSON_AddNumberToObject(object, "pid", process->pid);
  }
  cJSON *loops = cJSON_AddArrayToObject(data, "loops");
  for (guint i = 0; i < report->loops->len; i++)
    add_loop(append_object(loops), report->loops->pdata[i], process_index);
  cJSON *pools = cJSON_AddArrayToObject(data, "pools");
  for (guint i = 0; i < report->pools->len; i++)
    add_pool(append_object(pools), report->pools->pdata[i], process_index);
}

static void add_calls(cJSON *data, const Report *report, Outline *outline) {
  cJSON_AddNumberToObject(data, "callCount", report->calls->len);
  cJSON *calls = cJSON_AddArrayToObject(data, "calls");
  for (guint i = 0; i < MIN(report->calls->len, MAX_CALLS); i++) {
    const Call *call = report->calls->pdata[i];
    const char *directory = ((const Run *)report->runs->pdata[0])->header.directory;
    cJSON *object = append_object(calls);
    add_text(object, "name", call->name);
    add_text(object, "target", call->target);
    cJSON_AddNumberToObject(object, "count", (double)call->count);
    add_time(object, "total", call->total_ns);
    add_time(object, "longest", call->max_ns);
    if (call->caller)
      cJSON_AddNumberToObject(object, "caller", outline_label(outline, call->caller, directory)->id);
  }
}

static void add_gaps(cJSON *data, const Report *report) {
  cJSON *gaps = cJSON_AddArrayToObject(data, "gaps");
  for (guint i = 0; i < report->gaps->len; i++) {
    const Gap *gap = report->gaps->pdata[i];
    cJSON *object = append_object(gaps);
    cJSON_AddBoolToObject(object, "mayHideBlocks", gap->kind == GAP_LOOPS);
    add_text(object, "process", gap->process);
    add_text(object, "what", gap->what);
    add_text(object, "why", gap->why);
    add_text(object, "remedy", gap->remedy);
  }
}

static void add_outline(cJSON *data, const Outline *outline) {
  cJSON *labels = cJSON_AddArrayToObject(data, "labels");
  for (guint i = 0; i < outline->labels->len; i++) {
    const OutlineLabel *label = outline->labels->pdata[i];
    cJSON *fields = cJSON_CreateArray();
    cJSON_AddItemToArray(fields, text_item(label->name));
    cJSON_AddItemToArray(fields, text_item(label->place));
    cJSON_AddItemToArray(fields, text_item(ORIGIN_NAMES[label->origin]));
    cJSON_AddItemToArray(labels, fields);
  }
  GString *nodes = g_string_new(NULL);
  for (guint i = 1; i < outline->nodes->len; i++) {
    const OutlineNode *node = outline->nodes->pdata[i];
    pack(nodes, node->id - node->parent->id);
    pack(nodes, node->label->id);
  }
  take_packed(data, "nodes", nodes);
}

cJSON *page_data(const Report *report, const GPtrArray *findings, Outline *outline) {
  cJSON *data = cJSON_CreateObject();
  take_text(data, "title", report_title(report));
  take_text(data, "verdict", report_verdict(report));
  add_time(data, "epoch", report->started_unix_us * NS_PER_US);
  add_time(data, "start", report->start_ns);
  add_time(data, "duration", report->duration_ns);
  add_time(data, "threshold", report->threshold_ns);
  cJSON_AddNumberToObject(data, "omittedFindings", report->omitted_findings);
  cJSON_AddItemToObject(data, "causes", cJSON_CreateStringArray(CAUSE_NAMES, CAUSE_COUNT));
  add_figures(cJSON_AddObjectToObject(data, "summary"), &report->summary);
  add_processes_and_their_parts(data, report);
  cJSON *ranked = cJSON_AddArrayToObject(data, "findings");
  for (guint i = 0; i < findings->len; i++)
    add_finding(append_object(ranked), findings->pdata[i], outline, i < MAX_FULL_FINDINGS);
  add_calls(data, report, outline);
  add_gaps(data, report);
  add_outline(data, outline);
  return data;
}
