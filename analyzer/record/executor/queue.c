#include "record/executor/queue.h"

// Past the first, jobs count toward the depth, and are timed from when there is room for them.
enum { MAX_FOLLOWED_JOBS = 1 << 20, MAX_READINGS = 4 };

void queue_init(Queue *queue) {
  *queue = (Queue){.jobs = g_array_new(false, false, sizeof(Job))};
}

void queue_clear(Queue *queue) {
  g_array_unref(queue->jobs);
}

// What has become of the queue since the last look.
typedef struct {
  bool is_doubted;
  uint64_t length;
  guint remaining;  // of the known jobs
  GArray *arrivals; // of Job
} Change;

// Jobs leave from the front, so those that remain are the last of the known ones, and the first in the queue.
static guint count_remaining(const Queue *queue, const Heap *heap, const WorkQueue *items) {
  uint64_t front = work_queue_item(heap, items, 0);
  guint count = queue_count(queue);
  for (guint remaining = MIN(count, items->length); remaining; remaining--)
    if (queue_job(queue, count - remaining)->item == front &&
        queue_job(queue, count - 1)->item == work_queue_item(heap, items, remaining - 1))
      return remaining;
  return 0;
}

static void read_arrivals(const Heap *heap, const WorkQueue *items, Look look, Change *change) {
  g_array_set_size(change->arrivals, 0);
  for (uint64_t position = change->remaining; position < MIN(items->length, MAX_FOLLOWED_JOBS); position++) {
    Job job = {.item = work_queue_item(heap, items, position), .submitted_ns = look.appeared_ns};
    if (!job.item)
      break;
    g_array_append_val(change->arrivals, job);
  }
}

static bool read_change(const Queue *queue, Target *target, const Heap *earlier, uint64_t object, Look look,
                        Change *change) {
  // Asked before the slots are read: a job that dies in between is in them, and would pass for a new one.
  bool may_remain = queue_count(queue) && job_is_alive(queue_job(queue, queue_count(queue) - 1), earlier);
  g_autoptr(Capture) pages = page_cache_new(target);
  Heap heap = heap_of_capture(earlier->interpreter, pages);
  Heap now = heap_of_target(earlier->interpreter, target);
  WorkQueue items;
  if (!work_queue_read(&now, &heap, object, &items))
    return false;
  change->length = items.length;
  change->remaining = may_remain ? count_remaining(queue, &heap, &items) : 0;
  // The last job may be on a worker. Or the length was read a moment after the front, and is one short.
  if (may_remain && !change->remaining && items.length && !change->is_doubted) {
    change->is_doubted = true;
    return false;
  }
  read_arrivals(&heap, &items, look, change);
  return (!items.length && !may_remain) || work_queue_has_stayed(&now, object, &items);
}

// The last job's stamp tells the next look whether any can remain. An arrival without one has finished already, or is
// what a slot held while it was free. Pages that were read before the slots may be older than the jobs.
static void stamp_last(Change *change, Target *target, const Interpreter *interpreter) {
  g_autoptr(Capture) pages = page_cache_new(target);
  Heap heap = heap_of_capture(interpreter, pages);
  for (GArray *arrivals = change->arrivals; arrivals->len; g_array_set_size(arrivals, arrivals->len - 1)) {
    Job *last = &g_array_index(arrivals, Job, arrivals->len - 1);
    last->stamp = work_item_stamp(&heap, last->item);
    if (last->stamp)
      return;
    change->length--;
  }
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

bool queue_update(Queue *queue, Target *target, const Heap *heap, uint64_t object, Look look, GArray *started) {
  g_autoptr(GArray) arrivals = g_array_new(false, false, sizeof(Job));
  Change change = {.arrivals = arrivals};
  for (unsigned readings = 1; object && !read_change(queue, target, heap, object, look, &change); readings++)
    if (readings == MAX_READINGS)
      return false;
  if (change.remaining < queue_count(queue))
    remove_front(queue, queue_count(queue) - change.remaining, look, started);
  stamp_last(&change, target, heap->interpreter);
  queue->length = change.length;
  g_array_append_vals(queue->jobs, arrivals->data, arrivals->len);
  return true;
}
