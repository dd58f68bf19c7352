#include "record/executor/queue.h"

#include "stacks/cpython/work_items.h"

// Past the first, jobs count toward the depth, and are timed from when there is room for them.
enum { MAX_FOLLOWED_JOBS = 1 << 20, FEW_JOBS = 64 };

void queue_init(Queue *queue) {
  *queue = (Queue){.jobs = g_array_new(false, false, sizeof(Job))};
}

void queue_clear(Queue *queue) {
  g_array_unref(queue->jobs);
}

static bool is_at(const Job *job, const Heap *heap, const WorkQueue *items, uint64_t position) {
  return job->item == work_queue_item(heap, items, position) &&
         (!job->stamp || job->stamp == work_item_stamp(heap, job->item));
}

// Jobs leave from the front, so those that remain are the last of the known ones, and the first in the queue.
static guint count_remaining(const Queue *queue, const Heap *heap, const WorkQueue *items) {
  uint64_t front = work_queue_item(heap, items, 0);
  guint count = queue_count(queue);
  for (guint remaining = MIN(count, items->length); remaining; remaining--) {
    const Job *job = queue_job(queue, count - remaining);
    if (job->item == front && is_at(job, heap, items, 0) &&
        is_at(queue_job(queue, count - 1), heap, items, remaining - 1))
      return remaining;
  }
  return 0;
}

static void remove_front(Queue *queue, guint count, Look look, GArray *started) {
  for (guint i = 0; i < count; i++) {
    StartedJob left = {.job = *queue_job(queue, i), .started_ns = look.vanished_ns};
    g_array_append_val(started, left);
  }
  queue->first += count;
  queue->named -= MIN(count, queue->named);
  if (queue->first < queue_count(queue))
    return;
  // A new array, so that a burst's memory goes back.
  GArray *remaining = g_array_new(false, false, sizeof(Job));
  if (queue_count(queue))
    g_array_append_vals(remaining, queue_job(queue, 0), queue_count(queue));
  g_array_unref(queue->jobs);
  queue->jobs = remaining;
  queue->first = 0;
}

bool queue_update(Queue *queue, const Heap *heap, uint64_t object, Look look, GArray *started) {
  WorkQueue items = {0};
  if (object && !work_queue_read(heap, object, &items))
    return false;
  guint remaining = count_remaining(queue, heap, &items);
  // That many left and many came is more likely a queue that was read while it moved its items. The next look tells.
  queue->has_doubted = !queue->has_doubted && !remaining && MIN(queue_count(queue), items.length) > FEW_JOBS;
  if (queue->has_doubted)
    return true;
  if (remaining < queue_count(queue))
    remove_front(queue, queue_count(queue) - remaining, look, started);
  queue->length = items.length;
  for (uint64_t position = remaining; position < MIN(items.length, MAX_FOLLOWED_JOBS); position++) {
    Job job = {.item = work_queue_item(heap, &items, position), .submitted_ns = look.appeared_ns};
    // A short queue may have been read just before its job was taken and freed.
    if (!job.item || (items.length <= FEW_JOBS && !work_item_stamp(heap, job.item)))
      break;
    g_array_append_val(queue->jobs, job);
  }
  return true;
}
