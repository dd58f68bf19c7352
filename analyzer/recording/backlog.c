#include "recording/backlog.h"

#include "recording/shapes.h"

// Between its copy and its truncation, logrotate waits for the copy to reach the disk.
static const int64_t KEPT_FOR_US = 10LL * G_USEC_PER_SEC;

// A process, loop or pool. It is kept until it has been forgotten and nothing here refers to it.
typedef struct Definition {
  Record *record;
  struct Definition *process; // of a loop or a pool
  unsigned references;
  bool is_forgotten;
} Definition;

typedef struct {
  Record *record;
  Definition *subject; // may be NULL
  uint64_t first_seq;  // of a block or starvation: that of its first record
  int64_t written_us;
  size_t bytes;
} Entry;

struct Backlog {
  GHashTable *definitions[RECORD_TYPE_COUNT]; // Definition by id
  GHashTable *growing[RECORD_TYPE_COUNT];     // the last Entry of each block and starvation that is growing, by id
  GPtrArray *gaps;                            // of Record
  GQueue pending;                             // of Entry
  GQueue written;
  size_t written_bytes;
  size_t max_written_bytes;
  uint64_t last_seq;
  uint64_t written_seq;
};

static const RecordType GROWING_TYPES[] = {RECORD_BLOCK, RECORD_STARVATION};

static void definition_free(void *definition) {
  record_free(((Definition *)definition)->record);
  g_free(definition);
}

static void entry_free(void *entry) {
  record_free(((Entry *)entry)->record);
  g_free(entry);
}

Backlog *backlog_new(size_t max_written_bytes) {
  Backlog *backlog = g_new0(Backlog, 1);
  backlog->max_written_bytes = max_written_bytes;
  backlog->gaps = g_ptr_array_new_with_free_func(record_free);
  for (size_t i = 0; i < G_N_ELEMENTS(DEFINING_TYPES); i++)
    backlog->definitions[DEFINING_TYPES[i]] = g_hash_table_new_full(NULL, NULL, NULL, definition_free);
  for (size_t i = 0; i < G_N_ELEMENTS(GROWING_TYPES); i++)
    backlog->growing[GROWING_TYPES[i]] = g_hash_table_new_full(NULL, NULL, NULL, entry_free);
  return backlog;
}

void backlog_free(Backlog *backlog) {
  for (RecordType type = 0; type < RECORD_TYPE_COUNT; type++) {
    g_clear_pointer(&backlog->definitions[type], g_hash_table_unref);
    g_clear_pointer(&backlog->growing[type], g_hash_table_unref);
  }
  g_ptr_array_unref(backlog->gaps);
  g_queue_clear_full(&backlog->pending, entry_free);
  g_queue_clear_full(&backlog->written, entry_free);
  g_free(backlog);
}

static uint32_t defined_id(const Record *record) {
  return record->type == RECORD_PROCESS ? record->process.id
         : record->type == RECORD_LOOP  ? record->loop.id
                                        : record->pool.id;
}

static Definition *find(const Backlog *backlog, RecordType type, uint32_t id) {
  return g_hash_table_lookup(backlog->definitions[type], GUINT_TO_POINTER(id));
}

static Definition *hold(Definition *definition) {
  if (definition)
    definition->references++;
  return definition;
}

static void release(Backlog *backlog, Definition *definition) {
  while (definition && !--definition->references) {
    const Record *record = definition->record;
    definition = definition->process;
    g_hash_table_remove(backlog->definitions[record->type], GUINT_TO_POINTER(defined_id(record)));
  }
}

static void define(Backlog *backlog, const Record *record) {
  Definition *definition = find(backlog, record->type, defined_id(record));
  if (!definition) {
    definition = hold(g_new0(Definition, 1));
    g_hash_table_insert(backlog->definitions[record->type], GUINT_TO_POINTER(defined_id(record)), definition);
  }
  Definition *earlier_process = definition->process;
  if (record->type != RECORD_PROCESS)
    definition->process =
        hold(find(backlog, RECORD_PROCESS, record->type == RECORD_LOOP ? record->loop.process : record->pool.process));
  release(backlog, earlier_process);
  record_free(definition->record);
  definition->record = record_copy(record);
}

void backlog_forget(Backlog *backlog, RecordType type, uint32_t id) {
  Definition *definition = find(backlog, type, id);
  if (!definition || definition->is_forgotten)
    return;
  definition->is_forgotten = true;
  release(backlog, definition);
}

static Definition *subject_of(const Backlog *backlog, const Record *record) {
  switch (record->type) {
  case RECORD_ITERATIONS:
    return find(backlog, RECORD_LOOP, record->iterations.loop);
  case RECORD_BLOCK:
    return find(backlog, RECORD_LOOP, record->block.loop);
  case RECORD_CALLS:
    return find(backlog, RECORD_LOOP, record->calls.loop);
  case RECORD_JOBS:
    return find(backlog, RECORD_POOL, record->jobs.pool);
  case RECORD_STARVATION:
    return find(backlog, RECORD_POOL, record->starvation.pool);
  default:
    return backlog->definitions[record->type] ? find(backlog, record->type, defined_id(record)) : NULL;
  }
}

static Entry *entry_new(const Backlog *backlog, const Record *record, uint64_t first_seq) {
  Entry entry = {record_copy(record), hold(subject_of(backlog, record)), .first_seq = first_seq};
  return g_memdup2(&entry, sizeof entry);
}

static void discard(Backlog *backlog, Entry *entry) {
  release(backlog, entry->subject);
  entry_free(entry);
}

static bool is_growing(const Record *record) {
  return (record->type == RECORD_BLOCK ? record->block.state : record->starvation.state) == BLOCK_GROWING;
}

// Returns the seq of the first record of this block or starvation.
static uint64_t track_growth(Backlog *backlog, const Record *record, uint64_t seq) {
  GHashTable *growing = backlog->growing[record->type];
  void *id = GSIZE_TO_POINTER(record->type == RECORD_BLOCK ? record->block.id : record->starvation.id);
  void *earlier = NULL;
  g_hash_table_steal_extended(growing, id, NULL, &earlier);
  uint64_t first_seq = earlier ? ((Entry *)earlier)->first_seq : seq;
  if (is_growing(record))
    g_hash_table_insert(growing, id, entry_new(backlog, record, first_seq));
  if (earlier)
    discard(backlog, earlier);
  return first_seq;
}

void backlog_add(Backlog *backlog, const Record *record) {
  uint64_t seq = ++backlog->last_seq;
  if (backlog->definitions[record->type])
    define(backlog, record);
  else if (record->type == RECORD_GAP)
    g_ptr_array_add(backlog->gaps, record_copy(record));
  Entry *entry = entry_new(backlog, record, seq);
  entry->record->seq = seq;
  if (backlog->growing[record->type])
    entry->first_seq = track_growth(backlog, record, seq);
  g_queue_push_tail(&backlog->pending, entry);
}

guint backlog_pending_count(const Backlog *backlog) {
  return backlog->pending.length;
}

const Record *backlog_pending(const Backlog *backlog, guint index) {
  return ((const Entry *)g_queue_peek_nth((GQueue *)&backlog->pending, index))->record;
}

void backlog_mark_written(Backlog *backlog, size_t bytes) {
  Entry *entry = g_queue_pop_head(&backlog->pending);
  int64_t now_us = entry->written_us = g_get_monotonic_time();
  entry->bytes = bytes;
  backlog->written_seq = entry->record->seq;
  backlog->written_bytes += bytes;
  g_queue_push_tail(&backlog->written, entry);
  while ((entry = g_queue_peek_head(&backlog->written)) &&
         (backlog->written_bytes > backlog->max_written_bytes || now_us - entry->written_us > KEPT_FOR_US)) {
    backlog->written_bytes -= entry->bytes;
    discard(backlog, g_queue_pop_head(&backlog->written));
  }
}

uint64_t backlog_written_seq(const Backlog *backlog) {
  return backlog->written_seq;
}

static bool ends_what_is_written(const Backlog *backlog, const Entry *entry) {
  if (entry->record->type == RECORD_CHECKPOINT)
    return entry->record->checkpoint.is_end;
  return entry->first_seq <= backlog->written_seq && !is_growing(entry->record);
}

void backlog_drop_pending(Backlog *backlog, Sink dropped) {
  for (guint left = backlog->pending.length; left; left--) {
    Entry *entry = g_queue_pop_head(&backlog->pending);
    if (ends_what_is_written(backlog, entry)) {
      g_queue_push_tail(&backlog->pending, entry);
    } else {
      dropped.take(dropped.context, entry->record);
      discard(backlog, entry);
    }
  }
}

void backlog_send_context(const Backlog *backlog, bool with_forgotten, Sink sink) {
  GHashTableIter values;
  for (size_t i = 0; i < G_N_ELEMENTS(DEFINING_TYPES); i++) {
    g_hash_table_iter_init(&values, backlog->definitions[DEFINING_TYPES[i]]);
    for (void *definition; g_hash_table_iter_next(&values, NULL, &definition);)
      if (with_forgotten || !((Definition *)definition)->is_forgotten)
        sink.take(sink.context, ((Definition *)definition)->record);
  }
  for (guint i = 0; i < backlog->gaps->len; i++)
    sink.take(sink.context, backlog->gaps->pdata[i]);
  for (size_t i = 0; i < G_N_ELEMENTS(GROWING_TYPES); i++) {
    g_hash_table_iter_init(&values, backlog->growing[GROWING_TYPES[i]]);
    for (void *entry; g_hash_table_iter_next(&values, NULL, &entry);)
      sink.take(sink.context, ((Entry *)entry)->record);
  }
}

void backlog_send_written(const Backlog *backlog, Sink sink) {
  for (const GList *link = backlog->written.head; link; link = link->next)
    sink.take(sink.context, ((const Entry *)link->data)->record);
}
