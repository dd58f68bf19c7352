#include "cli/values.h"

#include <string.h>

#include "cli/messages.h"
#include "common/duration.h"
#include "model/filter.h"
#include "reports/formats.h"

typedef struct {
  const char *name;
  uint64_t factor;
} Unit;

static const Unit BYTES[] = {{"", 1},          {"B", 1},          {"K", 1000},        {"KB", 1000},
                             {"M", 1000000},   {"MB", 1000000},   {"G", 1000000000},  {"GB", 1000000000},
                             {"KiB", 1 << 10}, {"MiB", 1U << 20}, {"GiB", 1U << 30U}, {NULL, 0}};
static const Unit PERCENT[] = {{"%", 1}, {NULL, 0}};
static const double LARGEST_QUANTITY = 1e18;

static bool parse_quantity(const char *text, const Unit *units, uint64_t *number) {
  g_autofree char *digits = g_strndup(text, strspn(text, "0123456789."));
  char *end;
  double quantity = g_ascii_strtod(digits, &end);
  if (end == digits || *end)
    return false;
  const char *name = text + strlen(digits);
  name += strspn(name, " ");
  for (const Unit *unit = units; unit->name; unit++) {
    if (!g_ascii_strcasecmp(name, unit->name) && quantity * (double)unit->factor < LARGEST_QUANTITY) {
      *number = (uint64_t)(quantity * (double)unit->factor);
      return true;
    }
  }
  return false;
}

static bool parse_switch(const char *text, uint64_t *number) {
  static const char *const OFF_AND_ON[] = {"off", "on", "false", "true", "no", "yes", "0", "1"};
  for (size_t i = 0; i < G_N_ELEMENTS(OFF_AND_ON); i++) {
    if (!g_ascii_strcasecmp(text, OFF_AND_ON[i])) {
      *number = i % 2;
      return true;
    }
  }
  return false;
}

static bool parse_text(const char *text, uint64_t *number G_GNUC_UNUSED) {
  return *text;
}

static bool parse_folder(const char *text, uint64_t *number G_GNUC_UNUSED) {
  return g_file_test(text, G_FILE_TEST_IS_DIR);
}

static bool parse_count(const char *text, uint64_t *number) {
  return g_ascii_string_to_unsigned(text, 10, 0, UINT32_MAX, number, NULL);
}

static bool parse_margin(const char *text, uint64_t *number) {
  return parse_quantity(text, PERCENT, number) || duration_parse(text, number);
}

static bool parse_size(const char *text, uint64_t *number) {
  return parse_quantity(text, BYTES, number);
}

static bool parse_moment(const char *text, uint64_t *number G_GNUC_UNUSED) {
  Moment moment;
  return moment_parse(text, &moment);
}

// The kinds that are missing are lists of choices.
static const struct {
  const char *placeholder;
  const char *expected;
  bool (*parse)(const char *text, uint64_t *number);
} KINDS[VALUE_KIND_COUNT] = {
    [VALUE_SWITCH] = {NULL, "on or off", parse_switch},
    [VALUE_TEXT] = {"NAME", "a name", parse_text},
    [VALUE_FILE] = {"FILE", "a path", parse_text},
    [VALUE_FOLDER] = {"FOLDER", "a folder", parse_folder},
    [VALUE_FORMAT] = {"FORMAT", NULL, NULL},
    [VALUE_COUNT] = {"N", "a whole number", parse_count},
    [VALUE_MARGIN] = {"MARGIN", "a percentage such as 25% or a duration such as 30ms", parse_margin},
    [VALUE_SIZE] = {"SIZE", "a size such as 500KB or 256MB", parse_size},
    [VALUE_DURATION] = {"DURATION", "a duration such as 250us, 100ms, 1.5s or 2m", duration_parse},
    [VALUE_MOMENT] = {"TIME", "a time such as 90s, 03:12 or 2026-05-04T03:12:00Z", parse_moment},
};

const char *value_placeholder(const ValueType *type) {
  return type->choices ? type->choices : KINDS[type->kind].placeholder;
}

char *value_choices(const ValueType *type) {
  if (type->kind != VALUE_FORMAT)
    return g_strdup(type->choices);
  GString *names = g_string_new(FORMATS[0].name);
  for (const Format *format = FORMATS + 1; format->name; format++)
    g_string_append_printf(names, "|%s", format->name);
  return g_string_free(names, false);
}

static bool parse_choice(const char *choices, const char *text, uint64_t *number, GError **error) {
  g_auto(GStrv) names = g_strsplit(choices, "|", -1);
  for (*number = 0; names[*number]; ++*number)
    if (!g_ascii_strcasecmp(text, names[*number]))
      return true;
  g_autofree char *list = g_strjoinv(", ", names);
  return refuse(error, "'%s' is not one of %s", text, list);
}

bool value_parse(const ValueType *type, const char *text, uint64_t *number, GError **error) {
  g_autofree char *choices = value_choices(type);
  if (choices)
    return parse_choice(choices, text, number, error);
  if (!KINDS[type->kind].parse(text, number))
    return refuse(error, "'%s' is not %s", text, KINDS[type->kind].expected);
  uint64_t least = 0;
  if (type->least && KINDS[type->kind].parse(type->least, &least) && *number < least)
    return refuse(error, "'%s' is too small: the least is %s", text, type->least);
  return true;
}
