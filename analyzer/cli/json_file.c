#include "cli/json_file.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "cli/messages.h"

enum { EXCERPT_CHARACTERS = 30 };

// Bounded, as the path may be a pipe or a device.
static bool read_text(const char *path, size_t max_bytes, GString *text, GError **error) {
  FILE *in = fopen(path, "re");
  if (!in)
    return refuse(error, "%s: %s", path, g_strerror(errno));
  char chunk[BUFSIZ];
  for (size_t size; text->len <= max_bytes && (size = fread(chunk, 1, sizeof chunk, in));)
    g_string_append_len(text, chunk, size);
  int failure = ferror(in) ? errno : 0;
  fclose(in);
  if (failure)
    return refuse(error, "%s: %s", path, g_strerror(failure));
  return text->len <= max_bytes || refuse(error, "%s: larger than the limit of %zu MB", path, max_bytes / 1000000);
}

static void refuse_at(const char *path, const char *text, const char *place, const char *problem, GError **error) {
  unsigned line = 1;
  const char *line_start = text;
  for (const char *end; (end = memchr(line_start, '\n', place - line_start)); line_start = end + 1)
    line++;
  refuse(error, "%s:%u:%ld: line %u is %s", path, line, g_utf8_strlen(line_start, place - line_start) + 1, line,
         problem);
}

// cJSON points at the fault, or just after it.
static void refuse_syntax(const char *path, const char *text, const char *place, GError **error) {
  while (place > text && (!*place || g_ascii_isspace(*place) || (*place & 0xc0) == 0x80))
    place--;
  g_autofree char *rest = g_strndup(place, strcspn(place, "\r\n"));
  g_autofree char *excerpt = g_utf8_substring(rest, 0, MIN(g_utf8_strlen(rest, -1), EXCERPT_CHARACTERS));
  g_autofree char *problem =
      g_strdup_printf("not valid JSON near '%s' (JSON has no comments and no comma after a last item)", excerpt);
  refuse_at(path, text, place, problem, error);
}

cJSON *json_file_read(const char *path, size_t max_bytes, GError **error) {
  g_autoptr(GString) text = g_string_new(NULL);
  const char *place;
  if (!read_text(path, max_bytes, text, error))
    return NULL;
  if (!g_utf8_validate_len(text->str, text->len, &place)) {
    refuse_at(path, text->str, place, "not UTF-8; save the file as UTF-8", error);
    return NULL;
  }
  cJSON *root = cJSON_ParseWithOpts(text->str, &place, true);
  if (!root && !text->str[strspn(text->str, " \t\r\n")])
    refuse(error, "%s: the file is empty", path);
  else if (!root)
    refuse_syntax(path, text->str, place, error);
  return root;
}
