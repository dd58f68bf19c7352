// A job of a ThreadPoolExecutor, as far as looks at intervals show it.
#pragma once

#include "common/units.h"
#include "stacks/cpython/work_items.h"

#include <glib.h>
#include <stdint.h>

#define LOOK_INTERVAL_NS (5 * NS_PER_MS)

typedef struct {
  uint64_t item;    // the address of its work item
  uint64_t stamp;   // see work_item_stamp; 0 until it is named, or has been the last in the queue
  const char *kind; // interned; NULL until it is named
  uint64_t submitted_ns;
} Job;

typedef struct {
  Job job;
  uint64_t started_ns;
  uint64_t finished_ns; // 0 while it runs
} StartedJob;

// When the changes that a look finds are taken to have happened: halfway since the look before. After a longer pause
// than usual the two part, so that a late look never makes a wait seem longer than it was.
typedef struct {
  uint64_t now_ns;
  uint64_t appeared_ns;
  uint64_t vanished_ns;
} Look;

static inline Look look_at(uint64_t now_ns, uint64_t previous_ns) {
  uint64_t slack_ns = MIN(now_ns - previous_ns, LOOK_INTERVAL_NS) / 2;
  return (Look){now_ns, now_ns - slack_ns, previous_ns + slack_ns};
}

static inline bool job_is_alive(const Job *job, const Heap *heap) {
  return job->stamp && job->stamp == work_item_stamp(heap, job->item);
}

// A job may come and go before there is time to name it.
static inline const char *job_kind(const Job *job) {
  return job->kind ? job->kind : g_intern_static_string("unknown");
}
