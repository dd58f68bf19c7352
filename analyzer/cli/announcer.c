#include "cli/announcer.h"

#include "cli/messages.h"
#include "common/units.h"
#include "reports/text.h"
#include "reports/wording.h"

// A burst of lines, then one for each interval. A hang is said again each time that it has grown by the factor.
enum { BURST_LINES = 20, LINE_INTERVAL_US = G_USEC_PER_SEC, HANG_GROWTH_FACTOR = 4 };
enum { MAX_WARNINGS = 8 };
static const uint64_t SHORTEST_HANG_NS = NS_PER_S / 2;

typedef struct {
  uint32_t process_id;
  Role role;
  uint64_t hang_id; // the last block that was said while it grew
  uint64_t hang_ns;
} WatchedLoop;

struct Announcer {
  RecorderOutputs outputs;
  RunRecord run;
  GHashTable *process_names; // by id, interned
  GHashTable *loops;         // WatchedLoop by id
  int64_t spent_until_us;    // the lines so far have used up the allowance until then
  uint64_t unsaid_blocks;
  uint64_t unsaid_max_ns;
  char *why_no_loop;
  GQueue warnings; // lines that stderr has had no room for
};

Announcer *announcer_new(const RecorderOutputs *outputs) {
  Announcer *announcer = g_new0(Announcer, 1);
  announcer->outputs = *outputs;
  announcer->outputs.recording = g_intern_string(outputs->recording);
  announcer->process_names = g_hash_table_new(NULL, NULL);
  announcer->loops = g_hash_table_new_full(NULL, NULL, NULL, g_free);
  return announcer;
}

void announcer_free(Announcer *announcer) {
  g_hash_table_unref(announcer->process_names);
  g_hash_table_unref(announcer->loops);
  g_free(announcer->why_no_loop);
  g_queue_clear_full(&announcer->warnings, g_free);
  g_free(announcer);
}

// Frees the line. One that does not fit into a full pipe is lost, as nothing may wait on the host's stderr.
static void emit(const Announcer *announcer, char *line) {
  announcer->outputs.say(line);
  g_free(line);
}

void announcer_flush(Announcer *announcer) {
  while (announcer->warnings.length && announcer->outputs.say(g_queue_peek_head(&announcer->warnings)))
    g_free(g_queue_pop_head(&announcer->warnings));
}

void announcer_warn(Announcer *announcer, const char *warning) {
  if (announcer->warnings.length < MAX_WARNINGS)
    g_queue_push_tail(&announcer->warnings, message_line("%s", warning));
  announcer_flush(announcer);
}

static bool claim_line(Announcer *announcer) {
  int64_t now_us = g_get_monotonic_time();
  int64_t spent_until_us = MAX(announcer->spent_until_us, now_us) + LINE_INTERVAL_US;
  if (spent_until_us > now_us + (int64_t)BURST_LINES * LINE_INTERVAL_US)
    return false;
  announcer->spent_until_us = spent_until_us;
  return true;
}

static void leave_unsaid(Announcer *announcer, uint64_t blocks, uint64_t max_ns) {
  announcer->unsaid_blocks += blocks;
  announcer->unsaid_max_ns = MAX(announcer->unsaid_max_ns, max_ns);
}

static void count_unsaid(Announcer *announcer) {
  uint64_t blocks = announcer->unsaid_blocks;
  if (blocks)
    emit(announcer, message_line("%s more block%s not shown, the longest %s", count_text(blocks).text, plural(blocks),
                                 duration_text(announcer->unsaid_max_ns).text));
  announcer->unsaid_blocks = announcer->unsaid_max_ns = 0;
}

static WatchedLoop *announced_loop(const Announcer *announcer, uint32_t id) {
  WatchedLoop *loop = g_hash_table_lookup(announcer->loops, GUINT_TO_POINTER(id));
  return loop && loop->role != ROLE_HELPER ? loop : NULL;
}

static bool claim_hang(WatchedLoop *loop, const BlockRecord *block) {
  uint64_t due_ns = loop->hang_id == block->id ? loop->hang_ns * HANG_GROWTH_FACTOR : 0;
  if (block->duration_ns < MAX(due_ns, SHORTEST_HANG_NS))
    return false;
  loop->hang_id = block->id;
  loop->hang_ns = block->duration_ns;
  return true;
}

static void take_block(Announcer *announcer, const BlockRecord *block) {
  WatchedLoop *loop = announced_loop(announcer, block->loop);
  if (!loop || block->state == BLOCK_WITHDRAWN || (block->state == BLOCK_GROWING && !claim_hang(loop, block)))
    return;
  // A hang may never end, so it does not wait its turn; its own length limits its rate.
  if (block->state == BLOCK_GROWING || claim_line(announcer)) {
    const char *process = g_hash_table_lookup(announcer->process_names, GUINT_TO_POINTER(loop->process_id));
    emit(announcer, text_announcement(block, process, &announcer->run));
  } else {
    leave_unsaid(announcer, 1, block->duration_ns);
  }
}

static void take_loop(Announcer *announcer, const LoopRecord *record) {
  WatchedLoop loop = {.process_id = record->process, .role = record->role};
  g_hash_table_insert(announcer->loops, GUINT_TO_POINTER(record->id), g_memdup2(&loop, sizeof loop));
}

static gboolean is_main(void *id G_GNUC_UNUSED, void *loop, void *unused G_GNUC_UNUSED) {
  return ((WatchedLoop *)loop)->role == ROLE_MAIN;
}

static void say_farewell(Announcer *announcer) {
  if (g_hash_table_find(announcer->loops, is_main, NULL))
    emit(announcer, next_step_line(announcer->outputs.recording));
  else
    emit(announcer, message_line("no event loop was seen: %s",
                                 announcer->why_no_loop ?: "no thread kept returning to a wait such as epoll_wait"));
}

void announcer_take(Announcer *announcer, const Record *record) {
  if (!announcer->outputs.announces_blocks)
    return;
  if (record->type == RECORD_RUN) {
    announcer->run.threshold_ns = record->run.threshold_ns;
    announcer->run.directory = g_intern_string(record->run.directory);
  } else if (record->type == RECORD_PROCESS) {
    g_hash_table_insert(announcer->process_names, GUINT_TO_POINTER(record->process.id),
                        (char *)g_intern_string(record->process.name));
  } else if (record->type == RECORD_LOOP) {
    take_loop(announcer, &record->loop);
  } else if (record->type == RECORD_BLOCK) {
    take_block(announcer, &record->block);
  } else if (record->type == RECORD_ITERATIONS && announced_loop(announcer, record->iterations.loop)) {
    leave_unsaid(announcer, record->iterations.dropped_blocks, record->iterations.dropped_max_ns);
  } else if (record->type == RECORD_GAP && record->gap.kind == GAP_LOOPS && !announcer->why_no_loop) {
    announcer->why_no_loop =
        g_strdup_printf("%s: %s. %s", record->gap.what ?: "", record->gap.why ?: "", record->gap.remedy ?: "");
  } else if (record->type == RECORD_CHECKPOINT) {
    count_unsaid(announcer);
    if (record->checkpoint.is_end)
      say_farewell(announcer);
  }
}
