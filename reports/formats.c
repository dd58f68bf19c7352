#include "reports/formats.h"

#include <string.h>

#include "reports/json.h"
#include "reports/text.h"

const Format FORMATS[] = {
    {"text", {".txt"}, "the findings, for a terminal", .write = text_write},
    {"json", {".json"}, "every figure, for programs", .write = json_write},
    {0},
};

const Format *format_named(const char *name) {
  for (const Format *format = FORMATS; format->name; format++)
    if (g_ascii_strcasecmp(format->name, name) == 0)
      return format;
  return NULL;
}

// The longest extension wins, as .trace.json also ends with .json.
const Format *format_of_path(const char *path) {
  g_autofree char *lower = g_ascii_strdown(path, -1);
  const Format *best = NULL;
  size_t best_length = 0;
  for (const Format *format = FORMATS; format->name; format++)
    for (const char *const *extension = format->extensions; *extension; extension++)
      if (strlen(*extension) > best_length && g_str_has_suffix(lower, *extension)) {
        best = format;
        best_length = strlen(*extension);
      }
  return best;
}
