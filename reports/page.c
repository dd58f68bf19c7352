#include "reports/page.h"

#include <limits.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "reports/wording.h"

enum { DEFAULT_COLUMNS = 80, LEAST_COLUMNS = 20 };

static const char *const INK_CODES[] = {[INK_STRONG] = "1", [INK_FAINT] = "2",    [INK_ALARM] = "1;31",
                                        [INK_GOOD] = "32",  [INK_WARNING] = "33", [INK_PLACE] = "36"};

Page page_on(FILE *out) {
  if (!isatty(fileno(out)))
    return (Page){.out = out, .columns = UINT_MAX / 2};
  struct winsize size;
  bool has_size = !ioctl(fileno(out), TIOCGWINSZ, &size) && size.ws_col;
  const char *no_colour = g_getenv("NO_COLOR");
  return (Page){.out = out,
                .columns = has_size ? MAX(size.ws_col, LEAST_COLUMNS) : DEFAULT_COLUMNS,
                .colour = !(no_colour && *no_colour) && g_strcmp0(g_getenv("TERM"), "dumb")};
}

static unsigned width_of(const char *character) {
  gunichar code = g_utf8_get_char(character);
  return g_unichar_iswide(code) ? 2 : !g_unichar_iszerowidth(code);
}

static void wrap(Page *page) {
  page->column = MIN(page->indent, page->columns / 2);
  fprintf(page->out, "\n%*s", (int)page->column, "");
}

// Writes some spaces and the word after them, which is broken only if no line could hold it. Returns what follows.
static const char *put_word(Page *page, const char *text) {
  const char *word = text + strspn(text, " ");
  const char *end = word + strcspn(word, " ");
  unsigned width = 0;
  for (const char *at = text; at < end; at = g_utf8_next_char(at))
    width += width_of(at);
  if (page->column + width > page->columns && page->column > page->indent) {
    text = word;
    if (word < end)
      wrap(page);
  }
  for (const char *at = text; at < end; at = g_utf8_next_char(at)) {
    if (page->column + width_of(at) > page->columns)
      wrap(page);
    fwrite(at, 1, (size_t)(g_utf8_next_char(at) - at), page->out);
    page->column += width_of(at);
  }
  return end;
}

G_GNUC_PRINTF(3, 0) static void put(Page *page, Ink ink, const char *format, va_list arguments) {
  g_autofree char *text = g_strdup_vprintf(format, arguments);
  g_autofree char *safe = terminal_safe(text);
  bool is_coloured = page->colour && ink != INK_PLAIN;
  if (is_coloured)
    fprintf(page->out, "\033[%sm", INK_CODES[ink]);
  for (const char *rest = safe; *rest;)
    rest = put_word(page, rest);
  if (is_coloured)
    fputs("\033[0m", page->out);
}

void page_put(Page *page, Ink ink, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  put(page, ink, format, arguments);
  va_end(arguments);
}

void page_end_line(Page *page) {
  fputc('\n', page->out);
  page->column = page->indent = 0;
}

void page_line(Page *page, unsigned indent, Ink ink, const char *format, ...) {
  page->column = page->indent = indent;
  fprintf(page->out, "%*s", (int)indent, "");
  va_list arguments;
  va_start(arguments, format);
  put(page, ink, format, arguments);
  va_end(arguments);
  page_end_line(page);
}

void page_heading(Page *page, const char *heading) {
  page_end_line(page);
  page_line(page, 0, INK_STRONG, "%s", heading);
}
