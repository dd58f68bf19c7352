// Times are whole microseconds, rounded at both ends of a slice, so that slices nest exactly.
#include "reports/trace.h"

#include <cJSON.h>
#include <inttypes.h>
#include <string.h>

#include "common/units.h"
#include "recording/names.h"
#include "reports/outline.h"
#include "reports/profile.h"
#include "reports/wording.h"

// Above the kernel's limit, so that a made-up pid or tid is never a real one.
enum { FIRST_SPARE_ID = 1 << 22 };

typedef struct {
  const OutlineNode *node;
  uint64_t start_ns;
  uint64_t end_ns;
} Slice;

typedef struct {
  FILE *out;
  GString *events;     // not yet written
  GHashTable *id_of;   // Process -> pid, and Loop -> tid
  GHashTable *text_of; // Finding or OutlineLabel -> the part of an event that names it
  guint next_spare_id;
  Outline *outline;
  GArray *slices; // of the block in hand, each before those inside it
  GArray *open;   // by depth, the index of the slice that the last sample was in
} Trace;

// Takes the text, and returns it as a JSON string.
static char *quoted(char *text) {
  cJSON item = {.type = cJSON_String, .valuestring = text};
  char *json = cJSON_PrintUnformatted(&item);
  g_free(text);
  return json;
}

// Returns the end. printf would take most of the time.
static inline char *put_number(char *text, const char *key, uint64_t value) {
  char digits[20];
  char *first = digits + sizeof digits;
  do
    *--first = (char)('0' + value % 10);
  while (value /= 10);
  return mempcpy(mempcpy(text, key, strlen(key)), first, digits + sizeof digits - first);
}

static void add_number(GString *events, const char *key, uint64_t value) {
  char text[64];
  g_string_append_len(events, text, put_number(text, key, value) - text);
}

static void flush_events(Trace *trace) {
  fwrite(trace->events->str, 1, trace->events->len, trace->out);
  g_string_truncate(trace->events, 0);
}

static guint id_of(const Trace *trace, const void *owner) {
  return GPOINTER_TO_UINT(g_hash_table_lookup(trace->id_of, owner));
}

// Viewers would merge the processes or threads of two hosts that have the same number.
static guint claim_id(Trace *trace, GHashTable *taken, const void *owner, guint id) {
  while (!g_hash_table_add(taken, GUINT_TO_POINTER(id)))
    id = trace->next_spare_id++;
  g_hash_table_insert(trace->id_of, (void *)owner, GUINT_TO_POINTER(id));
  return id;
}

// Takes the name.
static void write_name(Trace *trace, const char *what, guint pid, guint tid, char *name) {
  g_autofree char *json = quoted(name);
  fprintf(trace->out, ",\n{\"ph\":\"M\",\"cat\":\"__metadata\",\"name\":\"%s\",\"pid\":%u,\"tid\":%u,\"ts\":0,", what,
          pid, tid);
  fprintf(trace->out, "\"args\":{\"name\":%s}}", json);
}

// A counter holds its value until the next event, so only changes are written. Takes the name.
static void write_counter(Trace *trace, guint pid, char *name, const char *unit, const Series *series, bool of_max) {
  g_autofree char *json = quoted(name);
  double last = -1;
  for (uint32_t i = 0; series->count && i <= series->count; i++) {
    double value = i == series->count ? 0 : of_max ? series->points[i].max : 100 * series->points[i].mean;
    if (value == last)
      continue;
    last = value;
    char number[G_ASCII_DTOSTR_BUF_SIZE];
    fprintf(trace->out, ",\n{\"ph\":\"C\",\"cat\":\"counter\",\"name\":%s,\"pid\":%u,\"tid\":%u,\"ts\":%" PRIu64 ",",
            json, pid, pid, (uint64_t)((series->start_ns + i * series->step_ns) / NS_PER_US));
    fprintf(trace->out, "\"args\":{\"%s\":%s}}", unit, g_ascii_formatd(number, sizeof number, "%.8g", value));
  }
}

static void write_loop(Trace *trace, GHashTable *taken_tids, const Loop *loop) {
  guint pid = id_of(trace, loop->process);
  guint tid = claim_id(trace, taken_tids, loop, loop->tid == loop->process->pid ? pid : (guint)loop->tid);
  write_name(trace, "thread_name", pid, tid,
             g_strdup_printf("%s (%s loop)", loop->thread ?: "thread", ROLE_NAMES[loop->role]));
  write_counter(trace, pid, g_strdup_printf("loop %u utilization", tid), "percent", &loop->utilization, false);
}

static void add_slice(Trace *trace, guint pid, guint tid, uint64_t start_ns, uint64_t end_ns, const char *rest) {
  char text[128];
  char *end = put_number(text, ",\n{\"ph\":\"X\",\"pid\":", pid);
  end = put_number(end, ",\"tid\":", tid);
  end = put_number(end, ",\"ts\":", start_ns / NS_PER_US);
  end = put_number(end, ",\"dur\":", end_ns / NS_PER_US - start_ns / NS_PER_US);
  g_string_append_len(trace->events, text, end - text);
  g_string_append(trace->events, rest);
}

static void write_pool(Trace *trace, const Pool *pool, guint number) {
  guint pid = id_of(trace, pool->process);
  g_autofree char *name = g_strdup_printf("%s pool %u", pool->kind ?: "thread", number);
  write_counter(trace, pid, g_strdup_printf("%s queue depth", name), "jobs", &pool->depth_series, true);
  write_counter(trace, pid, g_strdup_printf("%s busy", name), "threads", &pool->busy_series, true);
  // Starvations may overlap, which only async events can.
  for (guint i = 0; i < pool->starvations->len; i++) {
    const Starvation *starvation = pool->starvations->pdata[i];
    g_autofree char *track = quoted(g_strdup_printf("%s starved", name));
    g_autofree char *text = quoted(starvation_text(starvation, pool->process->run->header.directory));
    guint id = trace->next_spare_id++;
    for (int is_end = 0; is_end <= 1; is_end++) {
      uint64_t time_us = (starvation->start_ns + is_end * starvation->duration_ns) / NS_PER_US;
      fprintf(trace->out, ",\n{\"ph\":\"%c\",\"cat\":\"starvation\",\"name\":%s,\"id\":\"0x%x\",\"pid\":%u,\"tid\":%u,",
              "be"[is_end], track, id, pid, pid);
      fprintf(trace->out, "\"ts\":%" PRIu64 ",\"args\":{%s%s}}", time_us,
              is_end ? "" : "\"what\":", is_end ? "" : text);
    }
  }
}

// Leaves the arguments open, for the block's own.
static const char *finding_text(Trace *trace, const Finding *finding, const char *directory) {
  char *text = g_hash_table_lookup(trace->text_of, finding);
  if (!text) {
    const char *apart = finding_apart(finding);
    g_autofree char *culprit = quoted(blame_trail(&finding->blame, directory, 0));
    g_autofree char *name = quoted(g_strconcat("block ", finding->id, apart ? ", " : "", apart, NULL));
    text = g_strdup_printf(",\"cat\":\"block\",\"name\":%s,\"args\":{\"finding\":\"%s\",\"culprit\":%s", name,
                           finding->id, culprit);
    g_hash_table_insert(trace->text_of, (void *)finding, text);
  }
  return text;
}

static const char *label_text(Trace *trace, const OutlineLabel *label) {
  char *text = g_hash_table_lookup(trace->text_of, label);
  if (!text) {
    g_autofree char *name = quoted(g_strjoin(*label->place ? " " : "", label->name, label->place, NULL));
    text = g_strdup_printf(",\"cat\":\"sample\",\"name\":%s}", name);
    g_hash_table_insert(trace->text_of, (void *)label, text);
  }
  return text;
}

// Draws the samples as a flame chart: a frame that the last sample had too grows, and any other starts a slice.
static void lay_out_samples(Trace *trace, const Block *block) {
  g_array_set_size(trace->slices, 0);
  const OutlineNode *last = trace->outline->nodes->pdata[0];
  uint64_t start_ns = block->start_ns;
  for (const Sample *sample = block->samples; sample < block->samples + block->sample_count; sample++) {
    const OutlineNode *innermost = outline_add(trace->outline, block, sample);
    uint32_t kept = outline_common_ancestor(innermost, last)->depth;
    uint64_t end_ns = MIN(start_ns + sample->weight_ns, block->start_ns + block->duration_ns);
    guint first = trace->slices->len;
    g_array_set_size(trace->slices, first + innermost->depth - kept);
    g_array_set_size(trace->open, innermost->depth);
    for (const OutlineNode *node = innermost; node->depth; node = node->parent) {
      guint *open = &g_array_index(trace->open, guint, node->depth - 1);
      if (node->depth > kept) {
        *open = first + node->depth - kept - 1;
        g_array_index(trace->slices, Slice, *open) = (Slice){node, .start_ns = start_ns};
      }
      g_array_index(trace->slices, Slice, *open).end_ns = end_ns;
    }
    last = innermost;
    start_ns = end_ns;
  }
}

static void write_block(Trace *trace, const Block *block) {
  const Process *process = block->loop->process;
  guint pid = id_of(trace, process), tid = id_of(trace, block->loop);
  add_slice(trace, pid, tid, block->start_ns, block->start_ns + block->duration_ns,
            finding_text(trace, block->finding, process->run->header.directory));
  g_string_append(trace->events, ",\"cause\":\"");
  g_string_append(trace->events, CAUSE_NAMES[block->blame->cause]);
  add_number(trace->events, "\",\"own_us\":", time_own_ns(&block->time) / NS_PER_US);
  if (block->tally.count > 1)
    add_number(trace->events, ",\"stands_for_blocks\":", block->tally.count);
  if (block->blame->target) {
    g_autofree char *target = quoted(g_strdup(block->blame->target));
    g_string_append(g_string_append(trace->events, ",\"target\":"), target);
  }
  g_string_append(trace->events, block->ended ? "}}" : ",\"ended\":false}}");

  lay_out_samples(trace, block);
  for (guint i = 0; i < trace->slices->len; i++) {
    const Slice *slice = &g_array_index(trace->slices, Slice, i);
    add_slice(trace, pid, tid, slice->start_ns, slice->end_ns, label_text(trace, slice->node->label));
  }
  if (trace->events->len > 1 << 16)
    flush_events(trace);
}

static void write_tracks(Trace *trace, const Report *report) {
  g_autoptr(GHashTable) taken_pids = g_hash_table_new(NULL, NULL);
  g_autoptr(GHashTable) taken_tids = g_hash_table_new(NULL, NULL);
  for (guint i = 0; i < report->processes->len; i++) {
    const Process *process = report->processes->pdata[i];
    guint pid = claim_id(trace, taken_pids, process, process->pid);
    write_name(trace, "process_name", pid, pid,
               g_strdup_printf("%s (pid %d on %s)", process->name ?: "process", process->pid,
                               process->run->header.host ?: "an unknown host"));
  }
  for (guint i = 0; i < report->loops->len; i++)
    if (((const Loop *)report->loops->pdata[i])->role != ROLE_HELPER)
      write_loop(trace, taken_tids, report->loops->pdata[i]);
  for (guint i = 0; i < report->pools->len; i++)
    write_pool(trace, report->pools->pdata[i], i + 1);
}

void trace_write(const Report *report, FILE *out) {
  g_autoptr(GString) events = g_string_new(NULL);
  g_autoptr(GHashTable) ids = g_hash_table_new(NULL, NULL);
  g_autoptr(GHashTable) text_of = g_hash_table_new_full(NULL, NULL, NULL, g_free);
  g_autoptr(Outline) outline = outline_new();
  g_autoptr(GArray) slices = g_array_new(false, false, sizeof(Slice));
  g_autoptr(GArray) open = g_array_new(false, false, sizeof(guint));
  Trace trace = {out, events, ids, text_of, FIRST_SPARE_ID, outline, slices, open};

  // The first event has no comma before it, and shows in the viewer when time 0 was.
  fprintf(out, "{\"displayTimeUnit\":\"ms\",\"traceEvents\":[\n");
  fprintf(out, "{\"ph\":\"i\",\"s\":\"g\",\"cat\":\"run\",\"name\":\"start\",\"pid\":0,\"tid\":0,\"ts\":%" PRIu64 ",",
          (uint64_t)(report->start_ns / NS_PER_US));
  fprintf(out, "\"args\":{\"unix_us\":%" PRIu64 "}}",
          (uint64_t)(report->started_unix_us + report->start_ns / NS_PER_US));
  write_tracks(&trace, report);
  for (guint i = 0; i < report->blocks->len; i++)
    write_block(&trace, report->blocks->pdata[i]);
  flush_events(&trace);
  fputs("\n]}\n", out);
}
