#include "reports/pprof.h"

#include <string.h>
#include <zlib.h>

#include "common/units.h"
#include "model/identity.h"
#include "recording/names.h"
#include "reports/profile.h"
#include "reports/wording.h"

// The field numbers of profile.proto.
enum {
  PROFILE_SAMPLE_TYPE = 1,
  PROFILE_SAMPLE = 2,
  PROFILE_MAPPING = 3,
  PROFILE_LOCATION = 4,
  PROFILE_FUNCTION = 5,
  PROFILE_STRING = 6,
  PROFILE_TIME_NANOS = 9,
  PROFILE_DURATION_NANOS = 10,
  PROFILE_PERIOD_TYPE = 11,
  PROFILE_PERIOD = 12,
  PROFILE_COMMENT = 13,
};
enum { VALUE_TYPE = 1, VALUE_UNIT = 2 };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUE = 2, SAMPLE_LABEL = 3 };
enum { LABEL_KEY = 1, LABEL_TEXT = 2 };
enum { MAPPING_ID = 1, MAPPING_FILE = 5, MAPPING_HAS_FUNCTIONS = 7, MAPPING_HAS_INLINE_FRAMES = 10 };
enum { LOCATION_ID = 1, LOCATION_MAPPING = 2, LOCATION_LINE = 4 };
enum { LINE_FUNCTION = 1, LINE_NUMBER = 2 };
enum { FUNCTION_ID = 1, FUNCTION_NAME = 2, FUNCTION_FILE = 4 };
enum { WIRE_VARINT = 0, WIRE_BYTES = 2 };

enum { THE_MAPPING = 1 };

// Fields may come in any order, so a string, a function or a location is written when it is first used.
typedef struct {
  GString *message;
  GHashTable *strings;   // the program's text -> index + 1
  GHashTable *functions; // "name file", as indexes of strings -> id
  GHashTable *locations; // Frame -> id
} Profile;

static void put_varint(GString *message, uint64_t value) {
  for (; value >= 0x80; value >>= 7)
    g_string_append_c(message, (char)(value | 0x80));
  g_string_append_c(message, (char)value);
}

static void put_number(GString *message, unsigned field, uint64_t value) {
  put_varint(message, field << 3 | WIRE_VARINT);
  put_varint(message, value);
}

// Frees the part.
static void put_part(GString *message, unsigned field, GString *part) {
  put_varint(message, field << 3 | WIRE_BYTES);
  put_varint(message, part->len);
  g_string_append_len(message, part->str, (gssize)part->len);
  g_string_free(part, true);
}

static GString *pair(unsigned first_field, uint64_t first, unsigned second_field, uint64_t second) {
  GString *message = g_string_new(NULL);
  put_number(message, first_field, first);
  put_number(message, second_field, second);
  return message;
}

static guint give_next_id(GHashTable *table, const void *key) {
  guint id = g_hash_table_size(table) + 1;
  g_hash_table_insert(table, (void *)key, GUINT_TO_POINTER(id));
  return id;
}

// pprof prints names to the terminal as they are.
static guint string_index(Profile *profile, const char *text) {
  guint id = GPOINTER_TO_UINT(g_hash_table_lookup(profile->strings, text ?: ""));
  if (!id) {
    id = give_next_id(profile->strings, g_strdup(text ?: ""));
    g_autofree char *safe = terminal_safe(text);
    put_part(profile->message, PROFILE_STRING, g_string_new(safe));
  }
  return id - 1;
}

// pprof merges functions by name, which would make all anonymous ones one.
static char *function_name(const Frame *frame, const char *directory) {
  g_autofree char *name = frame_name(frame);
  if (frame_has_name(frame) || !frame->file)
    return g_steal_pointer(&name);
  g_autofree char *place = frame_place(frame, directory);
  return g_strdup_printf("%s %s", name, place);
}

static guint function_id(Profile *profile, const Frame *frame, const char *directory) {
  g_autofree char *text = function_name(frame, directory);
  guint name = string_index(profile, text);
  guint file = string_index(profile, frame->file ?: frame->module);
  g_autofree char *key = g_strdup_printf("%u %u", name, file);
  guint id = GPOINTER_TO_UINT(g_hash_table_lookup(profile->functions, key));
  if (!id) {
    id = give_next_id(profile->functions, g_steal_pointer(&key));
    GString *function = pair(FUNCTION_ID, id, FUNCTION_NAME, name);
    put_number(function, FUNCTION_FILE, file);
    put_part(profile->message, PROFILE_FUNCTION, function);
  }
  return id;
}

static guint location_id(Profile *profile, const Frame *frame, const char *directory) {
  guint id = GPOINTER_TO_UINT(g_hash_table_lookup(profile->locations, frame));
  if (!id) {
    id = give_next_id(profile->locations, frame);
    GString *location = pair(LOCATION_ID, id, LOCATION_MAPPING, THE_MAPPING);
    put_part(location, LOCATION_LINE,
             pair(LINE_FUNCTION, function_id(profile, frame, directory), LINE_NUMBER, frame->line));
    put_part(profile->message, PROFILE_LOCATION, location);
  }
  return id;
}

static GString *string_pair(Profile *profile, unsigned first_field, const char *first, unsigned second_field,
                            const char *second) {
  guint first_index = string_index(profile, first);
  return pair(first_field, first_index, second_field, string_index(profile, second));
}

static void put_sample(Profile *profile, const ProfileEntry *entry, GPtrArray *frames) {
  const RunRecord *run = &entry->process->run->header;
  profile_entry_frames(entry, frames);
  GString *locations = g_string_new(NULL);
  for (guint i = frames->len; i--;)
    put_varint(locations, location_id(profile, frames->pdata[i], run->directory));

  GString *sample = pair(SAMPLE_VALUE, entry->samples, SAMPLE_VALUE, entry->blocked_ns);
  put_part(sample, SAMPLE_LOCATIONS, locations);
  const char *labels[][2] = {
      {"host", run->host},
      {"process", entry->process->name},
      {"role", ROLE_NAMES[entry->finding->role]},
      {"stage", STAGE_NAMES[entry->finding->stage]},
      {"cause", CAUSE_NAMES[entry->cause]},
      {"finding", entry->finding->id},
  };
  for (size_t i = 0; i < G_N_ELEMENTS(labels); i++)
    if (labels[i][1])
      put_part(sample, SAMPLE_LABEL, string_pair(profile, LABEL_KEY, labels[i][0], LABEL_TEXT, labels[i][1]));
  put_part(profile->message, PROFILE_SAMPLE, sample);
}

static void put_header(Profile *profile, const Report *report) {
  GString *message = profile->message;
  string_index(profile, "");
  put_part(message, PROFILE_SAMPLE_TYPE, string_pair(profile, VALUE_TYPE, "samples", VALUE_UNIT, "count"));
  put_part(message, PROFILE_SAMPLE_TYPE, string_pair(profile, VALUE_TYPE, "blocked", VALUE_UNIT, "nanoseconds"));
  put_part(message, PROFILE_PERIOD_TYPE, string_pair(profile, VALUE_TYPE, "blocked", VALUE_UNIT, "nanoseconds"));
  put_number(message, PROFILE_PERIOD, 1);
  put_number(message, PROFILE_TIME_NANOS, report->started_unix_us * NS_PER_US + report->start_ns);
  put_number(message, PROFILE_DURATION_NANOS, report->duration_ns);
  g_autofree char *verdict = report_verdict(report);
  put_number(message, PROFILE_COMMENT, string_index(profile, verdict));

  // A mapping that has all its names keeps pprof from looking for the binary.
  g_autofree char *title = report_title(report);
  GString *mapping = pair(MAPPING_ID, THE_MAPPING, MAPPING_FILE, string_index(profile, title));
  for (unsigned field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINE_FRAMES; field++)
    put_number(mapping, field, true);
  put_part(message, PROFILE_MAPPING, mapping);
}

static void write_gzip(const GString *message, FILE *out) {
  enum { WITH_GZIP_HEADER = 16, MEMORY_LEVEL = 8 };
  z_stream stream = {.next_in = (Bytef *)message->str, .avail_in = message->len};
  if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + WITH_GZIP_HEADER, MEMORY_LEVEL, Z_DEFAULT_STRATEGY))
    g_error("out of memory");
  for (int status = Z_OK; status == Z_OK;) {
    Bytef buffer[1 << 16];
    stream.next_out = buffer;
    stream.avail_out = sizeof buffer;
    status = deflate(&stream, Z_FINISH);
    fwrite(buffer, 1, sizeof buffer - stream.avail_out, out);
  }
  deflateEnd(&stream);
}

void pprof_write(const Report *report, FILE *out) {
  g_autoptr(GString) message = g_string_new(NULL);
  g_autoptr(GHashTable) strings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
  g_autoptr(GHashTable) functions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
  g_autoptr(GHashTable) locations = g_hash_table_new(NULL, NULL);
  Profile profile = {message, strings, functions, locations};
  put_header(&profile, report);

  g_autoptr(GPtrArray) entries = profile_entries(report);
  g_autoptr(GPtrArray) frames = g_ptr_array_new();
  for (guint i = 0; i < entries->len; i++)
    put_sample(&profile, entries->pdata[i], frames);
  write_gzip(message, out);
}
