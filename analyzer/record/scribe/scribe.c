#include "record/scribe/scribe.h"

#include <string.h>
#include <unistd.h>

#include "common/system.h"
#include "record/scribe/account.h"

// Gaps that lose no block are many when a run starts many programs.
enum { MOST_DETAIL_GAPS = 64, MOST_GAPS = 256 };

typedef struct {
  ScribeWork *work;
  void *subject;
  _Alignas(max_align_t) char data[];
} Task;

static struct {
  const RecorderClient *client;
  uint64_t start_ns;
  uint64_t threshold_ns;
  GAsyncQueue *tasks;
  GThread *thread;
  GHashTable *sent_gaps; // a set of their texts
  uint64_t next_ids[RECORD_TYPE_COUNT];
  bool has_news;
  bool needs_flush;
  _Atomic bool waits_for_loop;
} scribe;

uint64_t scribe_threshold_ns(void) {
  return scribe.threshold_ns;
}

uint64_t scribe_start_ns(void) {
  return scribe.start_ns;
}

uint64_t scribe_run_time(uint64_t time_ns) {
  return time_ns > scribe.start_ns ? time_ns - scribe.start_ns : 0;
}

uint64_t scribe_new_id(RecordType type) {
  return scribe.next_ids[type]++;
}

void scribe_send(const Record *record) {
  scribe.client->sink.take(scribe.client->sink.context, record);
  scribe.has_news = record->type != RECORD_CHECKPOINT;
  scribe.needs_flush = true;
}

void scribe_forget(RecordType type, int64_t id) {
  if (id >= 0)
    scribe.client->forget(scribe.client->sink.context, type, (uint32_t)id);
}

static void flush(void) {
  scribe.needs_flush = false;
  scribe.client->flush(scribe.client->sink.context);
}

void scribe_begin(void) {
  if (!scribe.waits_for_loop)
    return;
  scribe.client->begin(scribe.client->sink.context);
  flush();
  scribe.waits_for_loop = false;
}

void scribe_send_gap(const GapRecord *gap) {
  static bool has_sent_kind[GAP_KIND_COUNT];
  guint most = gap->kind == GAP_DETAIL ? MOST_DETAIL_GAPS : MOST_GAPS;
  if (g_hash_table_size(scribe.sent_gaps) >= most && has_sent_kind[gap->kind])
    return;
  has_sent_kind[gap->kind] = true;
  if (gap->kind == GAP_LOOPS)
    scribe_begin();
  if (g_hash_table_add(scribe.sent_gaps, g_strjoin("\n", gap->what, gap->why, gap->process, NULL)))
    scribe_send(&(Record){RECORD_GAP, .gap = *gap});
}

void scribe_post(ScribeWork *work, void *subject, const void *data, size_t size) {
  Task *task = g_malloc(sizeof *task + size);
  task->work = work;
  task->subject = subject;
  if (size)
    memcpy(task->data, data, size);
  g_async_queue_push(scribe.tasks, task);
}

int scribe_backlog(void) {
  return g_async_queue_length(scribe.tasks);
}

static void send_posted_gap(void *unused, void *data) {
  (void)unused;
  GapRecord *gap = data;
  scribe_send_gap(gap);
  g_free((char *)gap->process);
  g_free((char *)gap->what);
  g_free((char *)gap->why);
}

void scribe_post_gap(const GapRecord *gap) {
  GapRecord copy = {gap->kind, g_strdup(gap->process), g_strdup(gap->what), g_strdup(gap->why), gap->remedy};
  scribe_post(send_posted_gap, NULL, &copy, sizeof copy);
}

typedef struct {
  uint64_t time_ns;
  int reader_connection;
} Checkpoint;

static void send_checkpoint(void *unused, void *data) {
  (void)unused;
  const Checkpoint *checkpoint = data;
  bool has_reader = checkpoint->reader_connection != NO_READER;
  if (has_reader)
    scribe_begin();
  accounts_flush(checkpoint->time_ns, has_reader);
  if (scribe.has_news || has_reader)
    scribe_send(&(Record){RECORD_CHECKPOINT, .checkpoint = {scribe_run_time(checkpoint->time_ns), false}});
  flush();
  if (has_reader)
    close(checkpoint->reader_connection);
}

void scribe_post_checkpoint(int reader_connection) {
  scribe_post(send_checkpoint, NULL, &(Checkpoint){monotonic_ns(), reader_connection}, sizeof(Checkpoint));
}

static void hang_up(void *connection, void *unused) {
  (void)unused;
  close(GPOINTER_TO_INT(connection));
}

bool scribe_post_hang_up(int connection) {
  bool is_waiting = scribe.waits_for_loop;
  if (is_waiting)
    scribe_post(hang_up, GINT_TO_POINTER(connection), NULL, 0);
  return is_waiting;
}

static Task *next_task(void) {
  for (;;) {
    uint64_t now_ns = monotonic_ns();
    uint64_t due_ns = accounts_look(now_ns);
    Task *task = g_async_queue_try_pop(scribe.tasks);
    if (task)
      return task;
    if (scribe.needs_flush)
      flush();
    task = g_async_queue_timeout_pop(scribe.tasks, MIN(due_ns - MIN(due_ns, now_ns), 60 * NS_PER_S) / NS_PER_US + 1);
    if (task)
      return task;
  }
}

static void *work_through_tasks(void *unused) {
  for (bool goes_on = true; goes_on;) {
    Task *task = next_task();
    goes_on = task->work != NULL;
    if (goes_on)
      task->work(task->subject, task->data);
    g_free(task);
  }
  return unused;
}

void scribe_start(const RecorderClient *client, const RunRecord *run, uint64_t start_ns, bool waits_for_loop) {
  scribe.client = client;
  scribe.waits_for_loop = waits_for_loop;
  scribe.start_ns = start_ns;
  scribe.threshold_ns = run->threshold_ns;
  scribe.tasks = g_async_queue_new();
  scribe.sent_gaps = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
  scribe_send(&(Record){RECORD_RUN, .run = *run});
  flush();
  scribe.thread = g_thread_new("naming", work_through_tasks, NULL);
}

typedef struct {
  uint64_t time_ns;
  bool (*needs_file)(void);
} End;

static void send_end(void *unused, void *data) {
  (void)unused;
  const End *end = data;
  if (scribe.waits_for_loop && end->needs_file())
    scribe_begin();
  accounts_conclude();
  scribe_send(&(Record){RECORD_CHECKPOINT, .checkpoint = {scribe_run_time(end->time_ns), true}});
  flush();
}

void scribe_finish(bool (*needs_file)(void)) {
  scribe_post(send_end, NULL, &(End){monotonic_ns(), needs_file}, sizeof(End));
  scribe_post(NULL, NULL, NULL, 0);
  g_thread_join(scribe.thread);
}
