#include "record/pool/sums.h"

// No true sum of times or jobs comes near it, and the model can add many such up.
static const uint64_t LARGEST_STEP = 1ULL << 52;

typedef struct {
  uint64_t events;
  uint64_t jobs;
  uint64_t cancelled;
  uint32_t waits[BUCKET_COUNT];
  uint32_t runs[BUCKET_COUNT];
} KindSums;

// As they were last read.
struct Sums {
  uint64_t changed_ns;
  bool was_idle;
  uint64_t busy_ns;
  uint64_t depth_ns[BUCKET_COUNT];
  KindSums *kinds[KIND_COUNT];
};

Sums *sums_new(void) {
  return g_new0(Sums, 1);
}

void sums_free(Sums *sums) {
  for (size_t i = 0; i < KIND_COUNT; i++)
    g_free(sums->kinds[i]);
  g_free(sums);
}

static uint64_t take_growth(uint64_t *last, uint64_t sum) {
  uint64_t growth = sum > *last ? MIN(sum - *last, LARGEST_STEP) : 0;
  *last += growth;
  return growth;
}

// A maximum is taken a moment after the counts, so it can come with the reading before its count.
static uint64_t at_least_top_bucket(uint64_t max, const BucketCount *buckets, uint32_t count) {
  return MIN(count ? MAX(max, bucket_floor(buckets[count - 1].bucket)) : max, LARGEST_STEP);
}

static void read_durations(Durations *durations, uint32_t last[BUCKET_COUNT], Histogram *histogram) {
  BucketCount buckets[BUCKET_COUNT];
  uint32_t count = 0;
  for (uint32_t i = 0; i < BUCKET_COUNT; i++) {
    uint32_t growth = durations->counts[i] - last[i];
    last[i] += growth;
    if (growth)
      buckets[count++] = (BucketCount){i, growth};
  }
  if (!count)
    return;
  uint64_t max_ns = at_least_top_bucket(atomic_exchange(&durations->max_ns, 0), buckets, count);
  histogram_add_distribution(histogram, &(Distribution){buckets, count, max_ns}, 1);
}

static void read_kind(KindSums **sums, SharedKind *kind, const char *name, Ledger *ledger) {
  uint64_t events = kind->events;
  if (events == (*sums ? (*sums)->events : 0))
    return;
  KindSums *last = *sums = *sums ? *sums : g_new0(KindSums, 1);
  last->events = events;
  KindTally *tally = ledger_kind(ledger, name);
  read_durations(&kind->runs, last->runs, &tally->run_ns);
  read_durations(&kind->waits, last->waits, &tally->wait_ns);
  tally->cancelled += take_growth(&last->cancelled, kind->cancelled);
  tally->jobs += take_growth(&last->jobs, kind->jobs);
}

static void read_depth(Sums *sums, SharedPool *shared, Ledger *ledger, uint64_t now_ns) {
  uint64_t depth_ns[BUCKET_COUNT];
  for (uint32_t i = 0; i < BUCKET_COUNT; i++)
    depth_ns[i] = shared->depth_ns[i];
  uint64_t busy_ns = shared->busy_ns;
  uint64_t depth = shared->depth;
  uint32_t busy = shared->busy;
  uint64_t changed_ns = shared->changed_ns;
  uint64_t unchanged_ns = now_ns - MIN(changed_ns, now_ns);
  depth_ns[bucket_of(depth)] += unchanged_ns;
  busy_ns += busy * unchanged_ns;

  BucketCount buckets[BUCKET_COUNT];
  uint32_t count = 0;
  for (uint32_t i = 0; i < BUCKET_COUNT; i++) {
    uint64_t growth_ns = take_growth(&sums->depth_ns[i], depth_ns[i]);
    if (growth_ns)
      buckets[count++] = (BucketCount){i, growth_ns};
  }
  // The state that the next stretch starts in counts toward its maxima.
  uint64_t max_depth = atomic_exchange(&shared->max_depth, depth);
  uint32_t max_busy = atomic_exchange(&shared->max_busy, busy);
  Distribution distribution = {buckets, count, at_least_top_bucket(MAX(max_depth, depth), buckets, count)};
  ledger_extend_varied(ledger, now_ns, &distribution, take_growth(&sums->busy_ns, busy_ns),
                       MIN(MAX(max_busy, busy), MAX_WORKERS));
}

void sums_read(Sums *sums, SharedPool *shared, const KindNames *kinds, Ledger *ledger, uint64_t now_ns) {
  uint64_t changed_ns = shared->changed_ns;
  bool is_idle = changed_ns == sums->changed_ns && !sums_unfinished(shared);
  if (sums->was_idle && !is_idle)
    ledger_send(ledger, 0, true);
  sums->changed_ns = changed_ns;
  sums->was_idle = is_idle;
  for (uint32_t i = 0; i < kinds->count; i++)
    read_kind(&sums->kinds[i], &shared->kinds[i], kinds->names[i], ledger);
  read_depth(sums, shared, ledger, now_ns);
}

uint64_t sums_unfinished(const SharedPool *shared) {
  uint64_t jobs = shared->lanes[LANE_ORDINARY].queued + shared->lanes[LANE_LOOKUPS].queued + shared->busy;
  return MIN(jobs, LARGEST_STEP);
}
