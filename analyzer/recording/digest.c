#include "recording/digest.h"

#include <inttypes.h>
#include <string.h>

#include "recording/histogram.h"
#include "recording/shapes.h"
#include "recording/times.h"

// One record that stands for several.
typedef struct {
  Record *record;
  Record *longest;         // of a class of blocks, when it is not the one with the most own time
  Histogram histograms[2]; // what the record's distributions add up to
  TimeSplit shed_time;
  guint order;
} Entry;

struct Digest {
  WriterOptions options;
  uint32_t detail;
  uint64_t threshold_ns;
  bool started;
  GHashTable *entries;   // by a key that starts with the record's type
  GQueue latest[2];      // ended blocks, and ended starvations
  GHashTable *growing;   // the keys of the blocks and starvations that are growing now
  GHashTable *inherited; // those that were at digest_start: their last records must stay, to replace the earlier ones
};

static void entry_free(void *data) {
  Entry *entry = data;
  record_free(entry->record);
  record_free(entry->longest);
  histogram_clear(&entry->histograms[0]);
  histogram_clear(&entry->histograms[1]);
  g_free(entry);
}

Digest *digest_new(const WriterOptions *options, uint32_t detail) {
  Digest *digest = g_new0(Digest, 1);
  digest->options = *options;
  digest->detail = detail;
  digest->entries = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, entry_free);
  digest->growing = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
  digest->inherited = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
  return digest;
}

void digest_start(Digest *digest) {
  digest->started = true;
  g_hash_table_remove_all(digest->entries);
  g_queue_clear_full(&digest->latest[0], record_free);
  g_queue_clear_full(&digest->latest[1], record_free);
  g_hash_table_remove_all(digest->inherited);
  GHashTableIter keys;
  g_hash_table_iter_init(&keys, digest->growing);
  for (void *key; g_hash_table_iter_next(&keys, &key, NULL);)
    g_hash_table_add(digest->inherited, g_strdup(key));
}

void digest_free(Digest *digest) {
  digest_start(digest);
  g_hash_table_unref(digest->entries);
  g_hash_table_unref(digest->growing);
  g_hash_table_unref(digest->inherited);
  g_free(digest);
}

guint digest_size(const Digest *digest) {
  return g_hash_table_size(digest->entries);
}

#define KEY(record, format, ...) g_strdup_printf("%d " format, (record)->type, __VA_ARGS__)

// Takes the key. A new entry has no record.
static Entry *entry_for(Digest *digest, char *key) {
  Entry *entry = g_hash_table_lookup(digest->entries, key);
  if (entry) {
    g_free(key);
    return entry;
  }
  entry = g_new0(Entry, 1);
  entry->order = digest_size(digest);
  g_hash_table_insert(digest->entries, key, entry);
  return entry;
}

static bool has_room_for(const Digest *digest, const char *key) {
  return digest_size(digest) < 2 * digest->detail || g_hash_table_contains(digest->entries, key);
}

static void replace(Entry *entry, const Record *record) {
  Record *copy = record_copy(record);
  record_free(entry->record);
  entry->record = copy;
}

static void sum_iterations(Digest *digest, const Record *record) {
  Entry *entry = entry_for(digest, KEY(record, "%u", record->iterations.loop));
  histogram_add_distribution(&entry->histograms[0], &record->iterations.iteration_ns, 1);
  Record sum = *record;
  if (entry->record) {
    const IterationsRecord *before = &entry->record->iterations;
    sum.iterations.start_ns = before->start_ns;
    sum.iterations.busy_ns += before->busy_ns;
    sum.iterations.dropped_blocks += before->dropped_blocks;
    sum.iterations.dropped_ns += before->dropped_ns;
    sum.iterations.dropped_max_ns = MAX(sum.iterations.dropped_max_ns, before->dropped_max_ns);
  }
  sum.iterations.iteration_ns = histogram_distribution(&entry->histograms[0]);
  replace(entry, &sum);
}

static void sum_calls(Digest *digest, const Record *record) {
  Record sum = *record;
  CallsRecord *calls = &sum.calls;
  g_autofree char *coarse = KEY(record, "%u %s", calls->loop, calls->name ? calls->name : "");
  g_autofree char *fine = g_strconcat(coarse, " ", calls->target, NULL);
  if (!has_room_for(digest, fine))
    calls->target = NULL;
  Entry *entry = entry_for(digest, g_strdup(calls->target ? fine : coarse));
  if (entry->record) {
    const CallsRecord *before = &entry->record->calls;
    calls->count += before->count;
    calls->total_ns += before->total_ns;
    calls->max_ns = MAX(calls->max_ns, before->max_ns);
    calls->caller = before->caller ? before->caller : calls->caller;
  }
  replace(entry, &sum);
}

// Each kind gets a record of its own, with no depth.
static void sum_kind(Digest *digest, const Record *record, JobsOfKind kind) {
  Entry *entry = entry_for(digest, KEY(record, "%u %s", record->jobs.pool, kind.kind ? kind.kind : ""));
  Record sum = {RECORD_JOBS, .jobs = {record->jobs.pool, record->jobs.start_ns, record->jobs.end_ns,
                                      .unfinished = record->jobs.unfinished, .kinds = &kind, .kind_count = 1}};
  if (entry->record) {
    sum.jobs.start_ns = entry->record->jobs.start_ns;
    kind.jobs += entry->record->jobs.kinds->jobs;
    kind.cancelled += entry->record->jobs.kinds->cancelled;
  }
  histogram_add_distribution(&entry->histograms[0], &kind.wait_ns, 1);
  histogram_add_distribution(&entry->histograms[1], &kind.run_ns, 1);
  kind.wait_ns = histogram_distribution(&entry->histograms[0]);
  kind.run_ns = histogram_distribution(&entry->histograms[1]);
  replace(entry, &sum);
}

static void sum_jobs(Digest *digest, const Record *record) {
  for (uint32_t i = 0; i < record->jobs.kind_count; i++)
    sum_kind(digest, record, record->jobs.kinds[i]);
  Entry *entry = entry_for(digest, KEY(record, "%u", record->jobs.pool));
  histogram_add_distribution(&entry->histograms[0], &record->jobs.depth, 1);
  Record sum = *record;
  if (entry->record) {
    sum.jobs.start_ns = entry->record->jobs.start_ns;
    sum.jobs.busy_ns += entry->record->jobs.busy_ns;
    sum.jobs.max_busy = MAX(sum.jobs.max_busy, entry->record->jobs.max_busy);
  }
  sum.jobs.depth = histogram_distribution(&entry->histograms[0]);
  sum.jobs.kind_count = 0;
  replace(entry, &sum);
}

static const Stack *heaviest_stack(const BlockRecord *block) {
  const Sample *heaviest = NULL;
  for (uint32_t i = 0; i < block->sample_count; i++)
    if (!heaviest || block->samples[i].weight_ns > heaviest->weight_ns)
      heaviest = &block->samples[i];
  return heaviest ? heaviest->stack : NULL;
}

// While there is room, blocks with different stacks stay apart, as a gate's rules may match any frame.
static Entry *class_of(Digest *digest, const Record *record) {
  const BlockRecord *block = &record->block;
  uint32_t class = digest->options.classify ? digest->options.classify(block, digest->threshold_ns) : 0;
  g_autofree char *coarse = KEY(record, "class %u %d %d %x", block->loop, block->stage, block->state, class);
  g_autofree char *fine = g_strdup_printf("%s %p", coarse, (const void *)heaviest_stack(block));
  return entry_for(digest, g_strdup(has_room_for(digest, fine) ? fine : coarse));
}

static bool has_more_own_time(const Record *record, const Record *other) {
  TimeSplit time = block_time(&record->block);
  TimeSplit other_time = block_time(&other->block);
  return time_own_ns(&time) > time_own_ns(&other_time);
}

static void swap(Record **left, Record **right) {
  Record *was_left = *left;
  *left = *right;
  *right = was_left;
}

// Takes the record.
static void shed_block(Digest *digest, Record *record) {
  Entry *entry = class_of(digest, record);
  if (!entry->record || has_more_own_time(record, entry->record))
    swap(&record, &entry->record);
  if (record && (!entry->longest || record->block.duration_ns > entry->longest->block.duration_ns))
    swap(&record, &entry->longest);
  if (!record)
    return;
  TimeSplit time = block_time(&record->block);
  time_add(&entry->shed_time, &time);
  histogram_add(&entry->histograms[0], record->block.duration_ns, 1);
  histogram_add(&entry->histograms[1], time_own_ns(&time), 1);
  record_free(record);
}

// Takes the record, and keeps it if it is its pool's worst.
static void shed_starvation(Digest *digest, Record *record) {
  Entry *entry = entry_for(digest, KEY(record, "worst %u", record->starvation.pool));
  if (!entry->record ||
      starvation_max_wait_ns(&record->starvation) > starvation_max_wait_ns(&entry->record->starvation))
    swap(&record, &entry->record);
  record_free(record);
}

static void take_stretch(Digest *digest, const Record *record, uint64_t id, BlockState state) {
  g_autofree char *key = KEY(record, "%" PRIu64, id);
  if (state == BLOCK_GROWING)
    g_hash_table_add(digest->growing, g_strdup(key));
  else
    g_hash_table_remove(digest->growing, key);
  if (!digest->started)
    return;
  if (state == BLOCK_GROWING || g_hash_table_contains(digest->inherited, key)) {
    replace(entry_for(digest, g_steal_pointer(&key)), record);
    return;
  }
  g_hash_table_remove(digest->entries, key);
  GQueue *latest = &digest->latest[record->type == RECORD_STARVATION];
  if (state != BLOCK_WITHDRAWN)
    g_queue_push_tail(latest, record_copy(record));
  if (latest->length > digest->detail)
    (record->type == RECORD_BLOCK ? shed_block : shed_starvation)(digest, g_queue_pop_head(latest));
}

// Of the records with one key, only the last matters.
static char *replacing_key(const Record *record) {
  switch (record->type) {
  case RECORD_PROCESS:
    return KEY(record, "%u", record->process.id);
  case RECORD_LOOP:
    return KEY(record, "%u", record->loop.id);
  case RECORD_POOL:
    return KEY(record, "%u", record->pool.id);
  case RECORD_GAP:
    return KEY(record, "%d %s %s", record->gap.kind, record->gap.process ? record->gap.process : "",
               record->gap.what ? record->gap.what : "");
  default:
    return KEY(record, "%s", "");
  }
}

void digest_take(Digest *digest, const Record *record) {
  if (record->type == RECORD_RUN)
    digest->threshold_ns = record->run.threshold_ns;
  else if (record->type == RECORD_BLOCK)
    take_stretch(digest, record, record->block.id, record->block.state);
  else if (record->type == RECORD_STARVATION)
    take_stretch(digest, record, record->starvation.id, record->starvation.state);
  else if (!digest->started)
    return;
  else if (record->type == RECORD_ITERATIONS)
    sum_iterations(digest, record);
  else if (record->type == RECORD_CALLS)
    sum_calls(digest, record);
  else if (record->type == RECORD_JOBS)
    sum_jobs(digest, record);
  else
    replace(entry_for(digest, replacing_key(record)), record);
}

static void replay_entry(const Entry *entry, Sink sink) {
  Record record = *entry->record;
  ShedBlocks shed = {histogram_distribution(&entry->histograms[0]), histogram_distribution(&entry->histograms[1]),
                     entry->shed_time};
  if (record.type == RECORD_BLOCK && entry->histograms[0].count)
    record.block.shed = &shed;
  sink.take(sink.context, &record);
  if (entry->longest)
    sink.take(sink.context, entry->longest);
}

static int compare_order(const void *left, const void *right) {
  return (int)((const Entry *)left)->order - (int)((const Entry *)right)->order;
}

// The types are in an order in which nothing is referred to before it is defined.
void digest_replay(const Digest *digest, Sink sink) {
  g_autoptr(GList) entries = g_list_sort(g_hash_table_get_values(digest->entries), compare_order);
  for (RecordType type = 0; type < RECORD_TYPE_COUNT; type++) {
    for (const GList *link = entries; link; link = link->next)
      if (((const Entry *)link->data)->record->type == type)
        replay_entry(link->data, sink);
    if (type == RECORD_BLOCK || type == RECORD_STARVATION)
      for (const GList *link = digest->latest[type == RECORD_STARVATION].head; link; link = link->next)
        sink.take(sink.context, link->data);
  }
}
