// Lines for a terminal: wrapped to its width, coloured, and free of the program's control characters.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

typedef enum { INK_PLAIN, INK_STRONG, INK_FAINT, INK_ALARM, INK_GOOD, INK_WARNING, INK_PLACE } Ink;

typedef struct {
  FILE *out;
  unsigned columns;
  bool colour;
  unsigned column;
  unsigned indent; // of the lines that a long one is wrapped into
} Page;

// A terminal's width, and colour unless NO_COLOR is set; for anything else, no wrapping and no colour.
Page page_on(FILE *out);

G_GNUC_PRINTF(3, 4) void page_put(Page *page, Ink ink, const char *format, ...);
void page_end_line(Page *page);
// One whole line, indented.
G_GNUC_PRINTF(4, 5) void page_line(Page *page, unsigned indent, Ink ink, const char *format, ...);
// An empty line, then a heading.
void page_heading(Page *page, const char *heading);
