// A thread pool in the JSON report.
#include "reports/json_values.h"

static cJSON *json_job_times(const Histogram *times) {
  if (!times->count)
    return cJSON_CreateNull();
  cJSON *json = cJSON_CreateObject();
  PUT("p50", json_milliseconds(histogram_quantile(times, 0.5)));
  PUT("p99", json_milliseconds(histogram_quantile(times, 0.99)));
  PUT("max", json_milliseconds(times->max));
  return json;
}

static cJSON *put_jobs(cJSON *json, const JobFigures *figures) {
  PUT("jobs", json_integer(figures->jobs));
  PUT("cancelled", json_integer(figures->cancelled));
  PUT("wait_ms", json_job_times(&figures->wait_ns));
  PUT("run_ms", json_job_times(&figures->run_ns));
  return json;
}

static cJSON *json_kind(const void *item) {
  cJSON *json = cJSON_CreateObject();
  PUT("kind", json_text(((const JobFigures *)item)->kind));
  return put_jobs(json, item);
}

static cJSON *json_groups(const JobGroup *groups, uint32_t count, const char *longest_key) {
  cJSON *list = cJSON_CreateArray();
  for (uint32_t i = 0; i < count; i++) {
    cJSON *json = cJSON_CreateObject();
    PUT("kind", json_text(groups[i].kind));
    PUT("jobs", json_integer(groups[i].jobs));
    PUT(longest_key, json_milliseconds(groups[i].longest_ns));
    PUT("submitter", json_frame(stack_culprit(groups[i].submitter)));
    PUT("stack", json_stack(groups[i].submitter));
    cJSON_AddItemToArray(list, json);
  }
  return list;
}

static cJSON *json_starvation(const void *item) {
  const Starvation *starvation = item;
  cJSON *json = cJSON_CreateObject();
  PUT("start_ms", json_milliseconds(starvation->start_ns));
  PUT("duration_ms", json_milliseconds(starvation->duration_ns));
  PUT("ended", cJSON_CreateBool(starvation->ended));
  PUT("lookups_only", cJSON_CreateBool(starvation->lookups_only));
  PUT("computing", starvation->computing < 0 ? cJSON_CreateNull() : json_real(starvation->computing));
  PUT("holders", json_groups(starvation->holders, starvation->holder_count, "max_run_ms"));
  PUT("waiters", json_groups(starvation->waiters, starvation->waiter_count, "max_wait_ms"));
  return json;
}

static cJSON *json_level(double mean, cJSON *p99, uint64_t max) {
  cJSON *json = cJSON_CreateObject();
  PUT("mean", json_real(mean));
  if (p99)
    PUT("p99", p99);
  PUT("max", json_integer(max));
  return json;
}

cJSON *json_pool(const Pool *pool) {
  cJSON *json = cJSON_CreateObject();
  PUT("kind", json_text(pool->kind));
  json_put_process(json, pool->process);
  PUT("size", json_integer(pool->size));
  PUT("sampled", cJSON_CreateBool(pool->sampled));
  put_jobs(json, &pool->all);
  PUT("unfinished", json_integer(pool->unfinished));
  PUT("queue_depth",
      json_level(pool->mean_depth, json_integer(histogram_quantile(&pool->depth, 0.99)), pool->depth.max));
  PUT("busy_workers", json_level(pool->mean_busy, NULL, pool->max_busy));
  PUT("by_kind", json_list(pool->by_kind, json_kind));
  PUT("starvations", json_list(pool->starvations, json_starvation));
  PUT("advice", json_text(pool->advice));
  return json;
}
