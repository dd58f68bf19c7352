#include "preload/pool/request.h"

#include <string.h>

#include "preload/probe.h"
#include "preload/thread.h"

// Offsets are from the start of the request.
enum { TYPE_OFFSET = 8, FS_TYPE_OFFSET = 64 };
typedef struct {
  int type; // uv_req_type
  size_t work_offset;
  size_t loop_offset;
  size_t callback_offset;
  Family family;
  LaneId lane;
} Shape;

// By rising work_offset, so that trying them in turn reads nothing before the true request.
static const Shape SHAPES[] = {
    {8, 72, 64, 112, FAMILY_GETADDRINFO, LANE_LOOKUPS}, {9, 72, 64, 112, FAMILY_GETNAMEINFO, LANE_LOOKUPS},
    {7, 88, 64, 72, FAMILY_WORK, LANE_ORDINARY},        {10, 104, 64, 96, FAMILY_RANDOM, LANE_ORDINARY},
    {6, 336, 72, 80, FAMILY_FS, LANE_ORDINARY},
};
enum { SHAPE_COUNT = sizeof SHAPES / sizeof *SHAPES };

// Node's ThreadPoolWork holds a uv_work_t. Offsets are from the start of that.
enum { NODE_VTABLE_OFFSET = -16, NODE_LABEL_OFFSET = 128, ADDON_FUNCTION_OFFSET = 152 };
static const char ADDON_LABEL[] = "node_api";
extern void node_symbol(void) __asm__("node_module_register") __attribute__((weak));

// What has been seen to hold, and needs no probing again. libuv gives each type of request its own `done`.
static struct {
  uintptr_t done[SHAPE_COUNT];
  uintptr_t node_work;
  uintptr_t addon_vtable;
} proven;

static uintptr_t word_at(const char *base, ptrdiff_t offset) {
  return *(const uintptr_t *)(base + offset);
}

static bool fits(const Shape *shape, const Work *work) {
  const char *request = (const char *)work - shape->work_offset;
  return probe_is_readable(request, shape->work_offset + sizeof *work + sizeof(void *)) &&
         *(const int *)(request + TYPE_OFFSET) == shape->type &&
         word_at(request, (ptrdiff_t)shape->loop_offset) == (uintptr_t)work->loop;
}

static const Shape *shape_of(const Node *node) {
  const Work *work = work_of(node);
  if (!work->done || !work->loop)
    return NULL;
  for (size_t i = 0; i < SHAPE_COUNT; i++)
    if (proven.done[i] == work->done)
      return &SHAPES[i];
  for (size_t i = 0; i < SHAPE_COUNT; i++)
    if (fits(&SHAPES[i], work) && probe_is_readable(work->loop, LOOP_MUTEX_OFFSET)) {
      proven.done[i] = work->done;
      return &SHAPES[i];
    }
  return NULL;
}

// Returns KIND_OTHER when there is none.
static uint32_t find_kind(const SharedPool *pool, KindKey key) {
  for (uint32_t kind = pool->kind_count - 1; kind != KIND_OTHER; kind--)
    if (pool->kind_keys[kind].detail == key.detail && pool->kind_keys[kind].family == key.family)
      return kind;
  return KIND_OTHER;
}

static uint32_t add_kind(SharedPool *pool, KindKey key, const char *label) {
  uint32_t kind = pool->kind_count;
  if (kind == KIND_COUNT)
    return KIND_OTHER;
  pool->kind_keys[kind] = key;
  for (size_t i = 0; label[i] && i < LABEL_SIZE - 1; i++)
    pool->kinds[kind].label[i] = label[i];
  PUBLISH(pool->kind_count, kind + 1);
  return kind;
}

static uint32_t kind_of(SharedPool *pool, Family family, uint64_t detail) {
  KindKey key = {detail, family};
  uint32_t kind = find_kind(pool, key);
  return kind != KIND_OTHER ? kind : add_kind(pool, key, "");
}

// All of Node's own jobs, and those of Node-API addons, have one work function, which lies in Node.
static bool is_node_work(const char *request, uintptr_t function) {
  if (function == proven.node_work)
    return true;
  if (!node_symbol || proven.node_work || !extent_holds(probe_module((uintptr_t)node_symbol), function) ||
      !probe_is_readable(request + NODE_VTABLE_OFFSET, NODE_LABEL_OFFSET - NODE_VTABLE_OFFSET + sizeof(void *)) ||
      !probe_module(word_at(request, NODE_VTABLE_OFFSET)).size)
    return false;
  proven.node_work = function;
  return true;
}

static const char *node_label(const char *request) {
  if (!probe_is_readable(request + NODE_LABEL_OFFSET, sizeof(void *)))
    return "";
  const char *label = (const char *)word_at(request, NODE_LABEL_OFFSET);
  return probe_module((uintptr_t)label).size && probe_is_readable(label, LABEL_SIZE) ? label : "";
}

static uint32_t kind_of_node_work(SharedPool *pool, const char *request) {
  KindKey key = {word_at(request, NODE_VTABLE_OFFSET), FAMILY_NODE};
  if (key.detail != proven.addon_vtable) {
    uint32_t kind = find_kind(pool, key);
    if (kind != KIND_OTHER)
      return kind;
    const char *label = node_label(request);
    pool->node_code = proven.node_work;
    if (strncmp(label, ADDON_LABEL, LABEL_SIZE) != 0 ||
        !probe_is_readable(request + ADDON_FUNCTION_OFFSET, sizeof(void *)))
      return add_kind(pool, key, label);
    proven.addon_vtable = key.detail;
  }
  uintptr_t function = word_at(request, ADDON_FUNCTION_OFFSET);
  return kind_of(pool, FAMILY_ADDON, probe_module(function).size ? function : 0);
}

bool request_read(SharedPool *pool, const Node *node, JobRequest *job) {
  const Shape *shape = shape_of(node);
  if (!shape)
    return false;
  const char *request = (const char *)work_of(node) - shape->work_offset;
  job->lane = shape->lane;
  job->callback = word_at(request, (ptrdiff_t)shape->callback_offset);
  if (shape->family == FAMILY_FS)
    job->kind = kind_of(pool, FAMILY_FS, *(const uint32_t *)(request + FS_TYPE_OFFSET));
  else if (shape->family != FAMILY_WORK)
    job->kind = kind_of(pool, shape->family, 0);
  else if (is_node_work(request, job->callback))
    job->kind = kind_of_node_work(pool, request);
  else
    job->kind = kind_of(pool, FAMILY_WORK, job->callback);
  return true;
}
