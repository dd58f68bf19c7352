#include "recording/reader.h"

#include <inttypes.h>
#include <string.h>

#include "recording/decoder.h"
#include "recording/scratch.h"
#include "recording/shapes.h"
#include "recording/source.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(cJSON, json_scratch_delete)

typedef struct {
  Decoder *decoder;
  Sink sink;
  bool has_header;
  uint64_t damaged_lines;
  uint64_t first_damaged_line;
  const char *first_fault;
} Reading;

static const char HEADER_START[] = "{\"type\":\"run\",\"" FORMAT_NAME_KEY "\":\"" FORMAT_NAME "\"";
static const char BYTE_ORDER_MARK[] = "\xEF\xBB\xBF";

G_GNUC_PRINTF(2, 3) static bool refuse(GError **error, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  g_propagate_error(error, g_error_new_valist(G_FILE_ERROR, G_FILE_ERROR_INVAL, format, arguments));
  va_end(arguments);
  return false;
}

static bool starts_with(const Line *line, const char *start) {
  return line->length >= strlen(start) && !memcmp(line->text, start, strlen(start));
}

static bool refuse_first_line(const Line *line, GError **error) {
  if (line->is_torn && !line->is_too_long && !memcmp(line->text, HEADER_START, MIN(line->length, strlen(HEADER_START))))
    return refuse(error, "the recording is incomplete: it ends inside its first line");
  if (starts_with(line, "\xFF\xFE") || starts_with(line, "\xFE\xFF"))
    return refuse(error, "not a loopspy recording: it is UTF-16 text, and a recording is UTF-8");
  return refuse(error, "not a loopspy recording: its first line is no recording's header");
}

static bool is_header(const cJSON *json) {
  return !g_strcmp0(cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(json, FORMAT_NAME_KEY)), FORMAT_NAME);
}

static bool take_header(Reading *reading, const cJSON *json, GError **error) {
  double version = cJSON_GetNumberValue(cJSON_GetObjectItemCaseSensitive(json, FORMAT_VERSION_KEY));
  if (version > FORMAT_VERSION)
    return refuse(error, "the recording has format %g, and this loopspy reads up to format %d: use a newer loopspy",
                  version, FORMAT_VERSION);
  const char *type = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(json, "type"));
  const char *fault = g_strcmp0(type, "run") ? "type" : NULL;
  if (!fault)
    fault = version >= 1 ? decoder_take(reading->decoder, json) : FORMAT_VERSION_KEY;
  reading->has_header = true;
  return !fault || refuse(error, "the recording's header is damaged: bad \"%s\"", fault);
}

// Returns NULL unless the line is one JSON object.
static cJSON *parse(const Line *line) {
  const char *end = NULL;
  json_scratch_begin();
  cJSON *json = cJSON_ParseWithLengthOpts(line->text, line->length, &end, false);
  json_scratch_end();
  if (cJSON_IsObject(json) && end == line->text + line->length)
    return json;
  cJSON_Delete(json);
  return NULL;
}

static void trim(Line *line) {
  if (starts_with(line, BYTE_ORDER_MARK)) {
    line->text += strlen(BYTE_ORDER_MARK);
    line->length -= strlen(BYTE_ORDER_MARK);
  }
  while (line->length && g_ascii_isspace(line->text[line->length - 1]))
    line->length--;
}

static bool take_line(Reading *reading, Line *line, GError **error) {
  if (line->is_too_long && (reading->has_header || starts_with(line, HEADER_START)))
    return refuse(error, "line %" PRIu64 " is too long: a recording's lines are at most %d MiB", line->number,
                  MAX_LINE_BYTES >> 20);
  if (line->is_too_long)
    return refuse_first_line(line, error);
  trim(line);
  if (!line->length)
    return true;
  g_autoptr(cJSON) json = parse(line);
  if (json && is_header(json))
    return take_header(reading, json, error);
  if (!reading->has_header)
    return refuse_first_line(line, error);
  if (!json && line->is_torn)
    return true;
  const char *fault = json ? decoder_take(reading->decoder, json) : "JSON";
  if (fault && !reading->damaged_lines++) {
    reading->first_damaged_line = line->number;
    reading->first_fault = fault;
  }
  return true;
}

static void report_damage(const Reading *reading) {
  g_autofree char *what = g_strdup_printf("%" PRIu64 " damaged line%s of the recording could not be read",
                                          reading->damaged_lines, reading->damaged_lines == 1 ? "" : "s");
  g_autofree char *why =
      g_strdup_printf("line %" PRIu64 " has bad %s", reading->first_damaged_line, reading->first_fault);
  Record gap = {RECORD_GAP, .gap = {GAP_LOOPS, NULL, what, why, "Copy the file again from where it was recorded."}};
  reading->sink.take(reading->sink.context, &gap);
}

static bool read_lines(const char *path, Sink sink, const ReadProgress *progress, bool only_header, GError **error) {
  GError *failure = NULL;
  g_autoptr(Source) source = source_open(path, progress, &failure);
  Reading reading = {.decoder = decoder_new(sink), .sink = sink};
  for (Line line; !failure && !(only_header && reading.has_header) && source_next_line(source, &line, &failure);)
    take_line(&reading, &line, &failure);
  decoder_free(reading.decoder);
  if (!failure && !reading.has_header)
    refuse(&failure, "the recording is incomplete: the file is empty");
  if (failure) {
    g_propagate_prefixed_error(error, failure, "%s: ", path);
    return false;
  }
  if (reading.damaged_lines)
    report_damage(&reading);
  return true;
}

bool recording_read(const char *path, Sink sink, const ReadProgress *progress, GError **error) {
  return read_lines(path, sink, progress, false, error);
}

bool recording_is_empty(const char *path) {
  g_autoptr(GError) error = NULL;
  g_autoptr(Source) source = source_open(path, NULL, &error);
  Line line;
  return source && !source_next_line(source, &line, &error) && !error;
}

static void keep_header(void *context, const Record *record) {
  RunRecord *run = context;
  *run = record->run;
  const char **texts[] = {&run->version, &run->host, &run->program, &run->directory, &run->control};
  for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
    *texts[i] = g_intern_string(*texts[i]);
}

bool recording_read_header(const char *path, RunRecord *run, GError **error) {
  return read_lines(path, (Sink){keep_header, run}, NULL, true, error);
}
