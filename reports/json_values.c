#include "reports/json_values.h"

#include <inttypes.h>

#include "common/units.h"
#include "recording/names.h"

// A decimal fraction with no trailing zeros, from a whole number of its last digit's units.
static cJSON *json_decimal(uint64_t units, int decimals) {
  char digits[32];
  char *first = digits + sizeof digits - 1;
  *first = '\0';
  for (; decimals > 0 && units % 10 == 0; decimals--)
    units /= 10;
  do {
    *--first = (char)('0' + units % 10);
    if (--decimals == 0)
      *--first = '.';
  } while ((units /= 10) || decimals >= 0);
  return cJSON_CreateRaw(first);
}

cJSON *json_milliseconds(uint64_t duration_ns) {
  return json_decimal(duration_ns / NS_PER_US + (duration_ns % NS_PER_US >= NS_PER_US / 2), 3);
}

cJSON *json_real(double value) {
  return json_decimal((uint64_t)MIN(value * 10000 + 0.5, 1e18), 4);
}

cJSON *json_text(const char *text) {
  return text ? cJSON_CreateString(text) : cJSON_CreateNull();
}

cJSON *json_known(uint64_t number) {
  return number ? json_integer(number) : cJSON_CreateNull();
}

static cJSON *json_address(uint64_t address) {
  char text[24];
  g_snprintf(text, sizeof text, "0x%" PRIx64, address);
  return json_text(address ? text : NULL);
}

cJSON *json_date(uint64_t unix_us) {
  g_autoptr(GDateTime) second = g_date_time_new_from_unix_utc((gint64)(unix_us / G_USEC_PER_SEC));
  g_autoptr(GDateTime) time = second ? g_date_time_add(second, (GTimeSpan)(unix_us % G_USEC_PER_SEC)) : NULL;
  g_autofree char *text = time ? g_date_time_format_iso8601(time) : NULL;
  return json_text(text);
}

cJSON *json_list(const GPtrArray *items, Converter convert) {
  cJSON *json = cJSON_CreateArray();
  for (guint i = 0; i < items->len; i++)
    cJSON_AddItemToArray(json, convert(items->pdata[i]));
  return json;
}

cJSON *json_frame(const Frame *frame) {
  if (!frame)
    return cJSON_CreateNull();
  cJSON *json = cJSON_CreateObject();
  PUT("function", json_text(frame->function));
  PUT("file", json_text(frame->file));
  PUT("line", json_known(frame->line));
  PUT("module", json_text(frame->module));
  PUT("language", json_text(LANGUAGE_NAMES[frame->language]));
  PUT("origin", json_text(ORIGIN_NAMES[frame->origin]));
  PUT("inlined", cJSON_CreateBool(frame->inlined));
  PUT("offset", json_address(frame->offset));
  PUT("function_offset", json_address(frame->function_offset));
  return json;
}

cJSON *json_stack(const Stack *stack) {
  cJSON *json = cJSON_CreateArray();
  for (uint32_t i = 0; stack && i < stack->depth; i++)
    cJSON_AddItemToArray(json, json_frame(stack->frames[i]));
  return json;
}

void json_put_process(cJSON *json, const Process *process) {
  PUT("recording", json_integer(process->run->id));
  PUT("host", json_text(process->run->header.host));
  PUT("pid", json_integer((uint32_t)process->pid));
  PUT("process", json_text(process->name));
}
