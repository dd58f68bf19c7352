#include "record/scribe/counters.h"

#include "common/text.h"
#include "record/scribe/scribe.h"

typedef struct {
  uint64_t count;
  uint64_t total_ns;
  const Stack *caller;
} SentTally;

// What has been sent.
struct Counters {
  SharedThread *slot;
  uint64_t covered_ns;
  uint64_t flushed_ns;
  uint64_t waits;
  uint64_t busy_ns;
  uint64_t dropped_blocks;
  uint64_t dropped_ns;
  uint32_t iterations[BUCKET_COUNT];
  GArray *tallies;
};

Counters *counters_new(SharedThread *slot) {
  Counters *counters = g_new0(Counters, 1);
  counters->slot = slot;
  counters->covered_ns = counters->flushed_ns = slot->joined_ns;
  counters->tallies = g_array_new(false, true, sizeof(SentTally));
  return counters;
}

void counters_free(Counters *counters) {
  for (guint i = 0; i < counters->tallies->len; i++)
    stack_unref(g_array_index(counters->tallies, SentTally, i).caller);
  g_array_unref(counters->tallies);
  g_free(counters);
}

static SentTally *sent_tally(Counters *counters, guint index) {
  if (index >= counters->tallies->len)
    g_array_set_size(counters->tallies, index + 1);
  return &g_array_index(counters->tallies, SentTally, index);
}

void counters_take_caller(Counters *counters, uint64_t tally, const Stack *stack) {
  SentTally *sent = sent_tally(counters, (guint)(tally % TALLY_COUNT));
  stack_unref(sent->caller);
  sent->caller = stack_ref(stack);
}

// Returns the growth of a sum since it was last read. No true one is large enough to trouble a reader.
static uint64_t take_growth(uint64_t *sent, uint64_t now) {
  uint64_t growth = now - *sent;
  *sent = now;
  return growth < 1ULL << 48 ? growth : 0;
}

static uint64_t take_max(_Atomic uint64_t *max_ns, uint64_t most_ns) {
  uint64_t taken_ns = atomic_exchange(max_ns, 0);
  return MIN(taken_ns, most_ns);
}

static void flush_calls(Counters *counters, uint32_t loop, uint64_t now_ns) {
  uint32_t count = counters->slot->tally_count;
  for (guint i = 0; i < MIN(count, TALLY_COUNT); i++) {
    Tally *tally = &counters->slot->tallies[i];
    SentTally *sent = sent_tally(counters, i);
    if (tally->count == sent->count && !sent->caller)
      continue;
    CallName name;
    char target[TARGET_SIZE];
    text_copy(name.text, sizeof name.text, tally->name.text);
    text_copy(target, sizeof target, tally->target);
    CallsRecord calls = {loop, scribe_run_time(now_ns), name.text, *target ? target : NULL, .caller = sent->caller};
    calls.count = take_growth(&sent->count, tally->count);
    calls.total_ns = take_growth(&sent->total_ns, tally->total_ns);
    calls.max_ns = take_max(&tally->max_ns, MIN(sent->total_ns, now_ns));
    scribe_send(&(Record){RECORD_CALLS, .calls = calls});
    stack_unref(g_steal_pointer(&sent->caller));
  }
}

static Distribution take_iterations(Counters *counters, BucketCount buckets[BUCKET_COUNT]) {
  Distribution taken = {buckets, .max = take_max(&counters->slot->max_ns, scribe_threshold_ns())};
  for (uint32_t bucket = 0; bucket <= bucket_of(scribe_threshold_ns()); bucket++) {
    uint32_t count = counters->slot->iterations[bucket];
    if (count != counters->iterations[bucket]) {
      buckets[taken.bucket_count++] = (BucketCount){bucket, (uint32_t)(count - counters->iterations[bucket])};
      taken.max = MAX(taken.max, bucket_floor(bucket));
    }
    counters->iterations[bucket] = count;
  }
  return taken;
}

static void send_stretch(Counters *counters, IterationsRecord *iterations, uint64_t end_ns) {
  iterations->start_ns = scribe_run_time(MIN(counters->covered_ns, end_ns));
  iterations->end_ns = scribe_run_time(end_ns);
  scribe_send(&(Record){RECORD_ITERATIONS, .iterations = *iterations});
  counters->covered_ns = end_ns;
}

void counters_flush(Counters *counters, uint32_t loop, uint64_t now_ns, bool covers_idling) {
  SharedThread *slot = counters->slot;
  bool has_news = take_growth(&counters->waits, slot->waits) || slot->busy_ns != counters->busy_ns;
  if (has_news && counters->flushed_ns > counters->covered_ns && counters->flushed_ns < now_ns)
    send_stretch(counters, &(IterationsRecord){.loop = loop}, counters->flushed_ns);
  if (has_news || covers_idling) {
    BucketCount buckets[BUCKET_COUNT];
    IterationsRecord iterations = {.loop = loop, .iteration_ns = take_iterations(counters, buckets)};
    iterations.busy_ns = take_growth(&counters->busy_ns, slot->busy_ns);
    iterations.dropped_blocks = take_growth(&counters->dropped_blocks, slot->dropped_blocks);
    if (iterations.dropped_blocks) {
      iterations.dropped_ns = take_growth(&counters->dropped_ns, slot->dropped_ns);
      iterations.dropped_max_ns = MIN(slot->dropped_max_ns, now_ns);
    }
    send_stretch(counters, &iterations, now_ns);
  }
  counters->flushed_ns = now_ns;
  flush_calls(counters, loop, now_ns);
}
