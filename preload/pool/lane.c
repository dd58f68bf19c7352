#include "preload/pool/lane.h"

#include <string.h>

#include "common/units.h"
#include "preload/thread.h"

// How far apart the jobs of a batch may have been submitted, at first try.
static const uint64_t CLOSE_NS = 25 * NS_PER_US;
enum { CLOSE_SHARE_OF_AGE = 4096, ROOM_TO_MAKE = BATCH_COUNT / 4, LOOK_AHEAD = 16 };

static BatchRange range_of(const Lane *lane) {
  return atomic_load_explicit(&lane->range, memory_order_relaxed);
}

static void set_range(Lane *lane, BatchRange range) {
  PUBLISH(lane->range, range.first == range.end ? (BatchRange){0} : range);
}

static bool are_alike(const Batch *left, const Batch *right) {
  return left->kind == right->kind && left->signature == right->signature;
}

static void absorb(Batch *batch, const Batch *next) {
  batch->signature = are_alike(batch, next) ? batch->signature : NO_SIGNATURE;
  batch->kind = batch->kind == next->kind ? batch->kind : KIND_OTHER;
  batch->last_ns = next->last_ns;
  batch->jobs += next->jobs;
}

// Joins neighbours, and returns how many batches are left. The older they are, the less an error weighs.
static uint32_t join_batches(Batch *batches, uint32_t count, uint64_t now_ns, unsigned round) {
  uint32_t kept = 1;
  for (const Batch *next = batches + 1; next < batches + count; next++) {
    Batch *batch = &batches[kept - 1];
    uint64_t close_ns = CLOSE_NS + (now_ns - next->last_ns) / CLOSE_SHARE_OF_AGE;
    if ((round || are_alike(batch, next)) && (next->last_ns - batch->first_ns) >> round <= close_ns)
      absorb(batch, next);
    else
      batches[kept++] = *next;
  }
  return kept;
}

static BatchRange make_room(Lane *lane, BatchRange range, uint64_t now_ns) {
  uint32_t count = range.end - range.first;
  set_range(lane, (BatchRange){0}); // the recorder must not read batches as they move
  memmove(lane->batches, lane->batches + range.first, count * sizeof(Batch));
  for (unsigned round = 0; count > BATCH_COUNT - ROOM_TO_MAKE; round++)
    count = join_batches(lane->batches, count, now_ns, round);
  return (BatchRange){0, count};
}

void lane_push(Lane *lane, const Batch *job) {
  BatchRange range = range_of(lane);
  if (UNLIKELY(range.end == BATCH_COUNT))
    range = make_room(lane, range, job->first_ns);
  lane->batches[range.end++] = *job;
  set_range(lane, range);
  PUBLISH_ADD(lane->queued, 1);
}

// The rest are taken to have been submitted at even intervals.
static Batch take_first_job(Batch *batch) {
  Batch job = *batch;
  job.jobs = 1;
  if (--batch->jobs) {
    batch->node = 0;
    batch->first_ns += (batch->last_ns - batch->first_ns) / batch->jobs;
  }
  return job;
}

static void count_out(Lane *lane, BatchRange range) {
  uint64_t queued = lane->queued;
  PUBLISH(lane->queued, queued ? queued - 1 : 0);
  set_range(lane, queued > 1 ? range : (BatchRange){0});
}

// A batch still counts the cancelled jobs that were not its first, and a cancel is seen a moment after it is made. So
// the job may well be the first of a later batch.
static uint32_t batch_of_front(const Lane *lane, BatchRange range, uint64_t node) {
  for (uint32_t i = range.first; i < range.end && i < range.first + LOOK_AHEAD; i++)
    if (lane->batches[i].node == node)
      return i;
  return range.first;
}

Batch lane_pop(Lane *lane, uint64_t node, uint64_t now_ns) {
  BatchRange range = range_of(lane);
  Batch job = {.first_ns = now_ns, .jobs = 1};
  if (LIKELY(range.first < range.end)) {
    range.first = batch_of_front(lane, range, node);
    job = take_first_job(&lane->batches[range.first]);
    range.first += !lane->batches[range.first].jobs;
  }
  count_out(lane, range);
  return job;
}

// From both ends, as programs cancel their newest job or all in turn. Returns range.end when there is none.
static uint32_t find_batch(const Lane *lane, BatchRange range, uint64_t node) {
  for (uint32_t low = range.first, high = range.end; low < high; low++) {
    if (lane->batches[low].node == node)
      return low;
    if (lane->batches[--high].node == node)
      return high;
  }
  return range.end;
}

static BatchRange close_up(Lane *lane, BatchRange range, uint32_t hole) {
  Batch *batches = lane->batches;
  if (hole - range.first < range.end - hole) {
    memmove(batches + range.first + 1, batches + range.first, (hole - range.first) * sizeof(Batch));
    return (BatchRange){range.first + 1, range.end};
  }
  memmove(batches + hole, batches + hole + 1, (range.end - hole - 1) * sizeof(Batch));
  return (BatchRange){range.first, range.end - 1};
}

static bool knows_every_job(const Lane *lane, BatchRange range) {
  for (uint32_t i = range.first; i < range.end; i++)
    if (!lane->batches[i].node || lane->batches[i].jobs > 1)
      return false;
  return lane->queued <= range.end - range.first;
}

bool lane_remove(Lane *lane, uint64_t node, Batch *job) {
  BatchRange range = range_of(lane);
  uint32_t index = find_batch(lane, range, node);
  if (index == range.end && knows_every_job(lane, range))
    return false;
  *job = index < range.end ? take_first_job(&lane->batches[index]) : (Batch){0};
  count_out(lane, job->jobs && !lane->batches[index].jobs ? close_up(lane, range, index) : range);
  return true;
}
