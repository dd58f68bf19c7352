#include "reports/folded.h"

#include <inttypes.h>
#include <string.h>

#include "common/units.h"
#include "reports/profile.h"
#include "reports/wording.h"

typedef struct {
  const char **names; // ending with NULL. Equal names are the same pointer
  uint64_t blocked_ns;
} Line;

typedef struct {
  GStringChunk *names;
  GHashTable *name_of; // by Frame or Process
} Names;

// The format has no escapes, and a semicolon would start another frame.
static const char *remember_name(Names *names, const void *owner, const char *text) {
  g_autofree char *safe = g_strdelimit(terminal_safe(text), ";", ':');
  char *name = g_string_chunk_insert_const(names->names, safe);
  g_hash_table_insert(names->name_of, (void *)owner, name);
  return name;
}

static const char *name_of_frame(Names *names, const Frame *frame, const char *directory) {
  const char *known = g_hash_table_lookup(names->name_of, frame);
  if (known)
    return known;
  g_autofree char *name = frame_name(frame);
  g_autofree char *place = frame_place(frame, directory);
  // flamegraph.pl takes a number at the end of a name for a second count.
  bool is_bare = !*place || (!frame->file && !strchr(name, ' '));
  g_autofree char *text = is_bare ? g_strdup(name) : g_strdup_printf("%s (%s)", name, place);
  return remember_name(names, frame, text);
}

static Line line_of(Names *names, const ProfileEntry *entry, GPtrArray *frames) {
  profile_entry_frames(entry, frames);
  const Process *process = entry->process;
  Line line = {g_new0(const char *, frames->len + 2), entry->blocked_ns};
  line.names[0] = g_hash_table_lookup(names->name_of, process) ?: remember_name(names, process, process->name);
  for (guint i = 0; i < frames->len; i++)
    line.names[i + 1] = name_of_frame(names, frames->pdata[i], process->run->header.directory);
  return line;
}

static int compare_lines(const void *first, const void *second) {
  const char **a = ((const Line *)first)->names, **b = ((const Line *)second)->names;
  for (; *a && *a == *b; a++)
    b++;
  return g_strcmp0(*a, *b);
}

static void clear_line(void *line) {
  g_free(((Line *)line)->names);
}

void folded_write(const Report *report, FILE *out) {
  g_autoptr(GStringChunk) chunk = g_string_chunk_new(4096);
  g_autoptr(GHashTable) name_of = g_hash_table_new(NULL, NULL);
  g_autoptr(GPtrArray) entries = profile_entries(report);
  g_autoptr(GPtrArray) frames = g_ptr_array_new();
  g_autoptr(GArray) lines = g_array_new(false, false, sizeof(Line));
  g_array_set_clear_func(lines, clear_line);
  for (guint i = 0; i < entries->len; i++) {
    Line line = line_of(&(Names){chunk, name_of}, entries->pdata[i], frames);
    g_array_append_val(lines, line);
  }
  g_array_sort(lines, compare_lines);

  for (guint i = 0; i < lines->len; i++) {
    Line *line = &g_array_index(lines, Line, i);
    if (i + 1 < lines->len && compare_lines(line, line + 1) == 0) {
      line[1].blocked_ns += line->blocked_ns;
      continue;
    }
    g_autofree char *stack = g_strjoinv(";", (char **)line->names);
    fprintf(out, "%s %" PRIu64 "\n", stack, (uint64_t)((line->blocked_ns + NS_PER_US / 2) / NS_PER_US));
  }
}
