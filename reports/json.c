// Lists are written one item at a time, each on a line, so that memory does not grow with the report.
#include "reports/json.h"

#include "recording/names.h"
#include "recording/scratch.h"
#include "reports/json_values.h"
#include "reports/wording.h"

enum { CONTRIBUTOR_CALLERS = 3 };

static cJSON *json_time(const TimeSplit *time) {
  cJSON *json = cJSON_CreateObject();
  PUT("cpu", json_milliseconds(time->cpu_ns));
  PUT("gc", json_milliseconds(time->gc_ns));
  PUT("wait", json_milliseconds(time->wait_ns));
  PUT("runqueue", json_milliseconds(time->runqueue_ns));
  PUT("stopped", json_milliseconds(time->stopped_ns));
  return json;
}

static cJSON *json_percentiles(const Percentiles *percentiles) {
  cJSON *json = cJSON_CreateObject();
  PUT("p50", json_milliseconds(percentiles->p50));
  PUT("p90", json_milliseconds(percentiles->p90));
  PUT("p99", json_milliseconds(percentiles->p99));
  PUT("p999", json_milliseconds(percentiles->p999));
  PUT("max", json_milliseconds(percentiles->max));
  return json;
}

static cJSON *put_figures(cJSON *json, const LoopFigures *figures) {
  PUT("block_count", json_integer(figures->block_count));
  PUT("blocked_ms", json_milliseconds(figures->blocked_ns));
  PUT("max_block_ms", json_milliseconds(figures->max_block_ns));
  PUT("iterations", json_integer(figures->iterations.count));
  PUT("utilization", json_real(figures->utilization));
  PUT("delay_ms", json_percentiles(&figures->delay_ns));
  PUT("iteration_ms", json_percentiles(&figures->iteration_ns));
  return json;
}

static cJSON *json_summary(const Report *report) {
  cJSON *json = cJSON_CreateObject();
  PUT("duration_ms", json_milliseconds(report->duration_ns));
  PUT("threshold_ms", json_milliseconds(report->threshold_ns));
  put_figures(json, &report->summary);
  PUT("started_at", json_date(report->started_unix_us));
  PUT("start_ms", json_milliseconds(report->start_ns));
  PUT("complete", cJSON_CreateBool(report->complete));
  PUT("omitted_findings", json_integer(report->omitted_findings));
  return json;
}

static cJSON *json_run(const void *item) {
  const Run *run = item;
  cJSON *json = cJSON_CreateObject();
  PUT("id", json_integer(run->id));
  PUT("path", json_text(run->path));
  PUT("program", json_text(run->header.program));
  PUT("host", json_text(run->header.host));
  PUT("directory", json_text(run->header.directory));
  PUT("cores", json_known(run->header.cores));
  PUT("loopspy_version", json_text(run->header.version));
  PUT("start_ms", json_milliseconds(run->start_ns));
  PUT("duration_ms", json_milliseconds(run->duration_ns));
  PUT("threshold_ms", json_milliseconds(run->header.threshold_ns));
  PUT("complete", cJSON_CreateBool(run->complete));
  return json;
}

static cJSON *json_loop(const void *item) {
  const Loop *loop = item;
  cJSON *json = cJSON_CreateObject();
  PUT("id", json_integer(loop->id));
  json_put_process(json, loop->process);
  PUT("tid", json_integer((uint32_t)loop->tid));
  PUT("thread", json_text(loop->thread));
  PUT("runtime", json_text(loop->process->runtime));
  PUT("role", json_text(ROLE_NAMES[loop->role]));
  PUT("start_ms", json_milliseconds(loop->start_ns));
  PUT("duration_ms", json_milliseconds(loop->end_ns - loop->start_ns));
  return put_figures(json, &loop->figures);
}

static cJSON *json_named_call(const char *name, const char *target) {
  if (!name)
    return cJSON_CreateNull();
  cJSON *json = cJSON_CreateObject();
  PUT("name", json_text(name));
  PUT("target", json_text(target));
  return json;
}

static cJSON *json_path(const Path *path) {
  cJSON *json = cJSON_CreateArray();
  for (uint32_t i = 0; i < path->length; i++) {
    char step[FINDING_ID_SIZE];
    g_snprintf(step, sizeof step, "%08x", path->steps[i]);
    cJSON_AddItemToArray(json, cJSON_CreateString(step));
  }
  return json;
}

static cJSON *json_contributor(const Contributor *contributor) {
  const Attribution *blame = &contributor->blame;
  g_autofree char *headline = blame_headline(blame, &(TimeSplit){0});
  g_autofree char *trail = blame_trail(blame, NULL, CONTRIBUTOR_CALLERS);
  cJSON *json = cJSON_CreateObject();
  PUT("cause", json_text(CAUSE_NAMES[blame->cause]));
  PUT("operation", json_text(blame->operation));
  PUT("headline", json_text(headline));
  PUT("count", json_integer(contributor->count));
  PUT("total_ms", json_milliseconds(contributor->total_ns));
  PUT("max_ms", json_milliseconds(contributor->max_ns));
  PUT("max_own_ms", json_milliseconds(contributor->max_own_ns));
  PUT("evidence", json_integer(contributor->evidence));
  PUT("culprit", json_frame(blame->culprit));
  PUT("trail", json_text(trail));
  PUT("call", json_named_call(blame->call, blame->target));
  PUT("spread", cJSON_CreateBool(contributor->is_spread));
  PUT("path", json_path(contributor->path));
  PUT("advice", json_text(contributor->advice));
  return json;
}

static cJSON *json_contributors(const GPtrArray *contributors) {
  cJSON *json = cJSON_CreateArray();
  for (guint i = 0; i < contributors->len; i++)
    cJSON_AddItemToArray(json, json_contributor(contributors->pdata[i]));
  return json;
}

static cJSON *json_finding(const Finding *finding) {
  const Attribution *blame = &finding->blame;
  g_autofree char *headline = finding_headline(finding);
  cJSON *json = cJSON_CreateObject();
  PUT("id", json_text(finding->id));
  PUT("stage", json_text(STAGE_NAMES[finding->stage]));
  PUT("role", json_text(ROLE_NAMES[finding->role]));
  PUT("cause", json_text(CAUSE_NAMES[blame->cause]));
  PUT("operation", json_text(blame->operation));
  PUT("headline", json_text(headline));
  PUT("count", json_integer(finding->tally.count));
  PUT("total_ms", json_milliseconds(finding->tally.total_ns));
  PUT("max_ms", json_milliseconds(finding->tally.max_ns));
  PUT("own_ms", json_milliseconds(time_own_ns(&finding->tally.time)));
  PUT("max_own_ms", json_milliseconds(finding->tally.max_own_ns));
  PUT("time_ms", json_time(&finding->tally.time));
  PUT("phase", json_text(blame->phase));
  PUT("throttled", cJSON_CreateBool(blame->throttled));
  PUT("culprit", json_frame(blame->culprit));
  PUT("dependency", json_frame(blame->dependency));
  PUT("under", json_frame(blame->under));
  PUT("call", json_named_call(blame->call, blame->target));
  PUT("stack", json_stack(blame->stack));
  PUT("advice", json_text(finding->advice));
  PUT("contributors", json_contributors(finding->contributors));
  return json;
}

static cJSON *json_others(const Block *block) {
  cJSON *json = cJSON_CreateObject();
  PUT("count", json_integer(block->tally.count));
  PUT("total_ms", json_milliseconds(block->tally.total_ns));
  PUT("max_ms", json_milliseconds(block->tally.max_ns));
  return json;
}

static cJSON *json_block(const void *item) {
  const Block *block = item;
  cJSON *json = cJSON_CreateObject();
  PUT("loop", json_integer(block->loop->id));
  PUT("finding", cJSON_CreateStringReference(block->finding->id));
  PUT("stage", cJSON_CreateStringReference(STAGE_NAMES[block->stage]));
  PUT("phase", json_text(block->blame->phase));
  PUT("cause", cJSON_CreateStringReference(CAUSE_NAMES[block->blame->cause]));
  PUT("start_ms", json_milliseconds(block->start_ns));
  PUT("duration_ms", json_milliseconds(block->duration_ns));
  PUT("own_ms", json_milliseconds(time_own_ns(&block->time)));
  PUT("ended", cJSON_CreateBool(block->ended));
  PUT("time_ms", json_time(&block->time));
  if (block->tally.count > 1)
    PUT("stands_for", json_others(block));
  return json;
}

static cJSON *json_call(const void *item) {
  const Call *call = item;
  cJSON *json = json_named_call(call->name, call->target);
  PUT("count", json_integer(call->count));
  PUT("total_ms", json_milliseconds(call->total_ns));
  PUT("max_ms", json_milliseconds(call->max_ns));
  PUT("caller", json_frame(call->caller));
  PUT("stack", json_stack(call->stack));
  return json;
}

static cJSON *json_gap(const void *item) {
  const Gap *gap = item;
  cJSON *json = cJSON_CreateObject();
  PUT("kind", json_text(GAP_KIND_NAMES[gap->kind]));
  PUT("process", json_text(gap->process));
  PUT("what", json_text(gap->what));
  PUT("why", json_text(gap->why));
  PUT("remedy", json_text(gap->remedy));
  return json;
}

static void write_item(cJSON *json, FILE *out) {
  char *text = cJSON_PrintBuffered(json, 512, false);
  fputs(text, out);
  cJSON_free(text);
  json_scratch_delete(json);
}

static void write_list(const char *key, const GPtrArray *items, Converter convert, FILE *out) {
  fprintf(out, ",\n\"%s\":[", key);
  for (guint i = 0; i < items->len; i++) {
    fputs(i ? ",\n  " : "\n  ", out);
    json_scratch_begin();
    write_item(convert(items->pdata[i]), out);
    json_scratch_end();
  }
  fputc(']', out);
}

void json_write(const Report *report, FILE *out) {
  fprintf(out, "{\"schema_version\":%d,\n\"summary\":", REPORT_SCHEMA_VERSION);
  write_item(json_summary(report), out);
  write_list("recordings", report->runs, json_run, out);
  write_list("loops", report->loops, json_loop, out);
  write_list("findings", report->findings, (Converter)json_finding, out);
  write_list("blocks", report->blocks, json_block, out);
  write_list("calls", report->calls, json_call, out);
  write_list("threadpools", report->pools, (Converter)json_pool, out);
  write_list("gaps", report->gaps, json_gap, out);
  fputs("}\n", out);
}
