#include "stacks/cpython/lines.h"

#include <stdbool.h>

typedef struct {
  const GByteArray *table;
  guint at;
} Cursor;

// A run of instructions on one line.
typedef struct {
  int64_t code_units;
  int64_t line_step;
} Run;

static uint8_t next_byte(Cursor *cursor) {
  return cursor->at < cursor->table->len ? cursor->table->data[cursor->at++] : 0;
}

// 3.10: a length in bytes, and a signed step.
static Run next_pair(Cursor *cursor) {
  enum { NO_LINE = -128 };
  unsigned length = next_byte(cursor);
  int8_t step = (int8_t)next_byte(cursor);
  return (Run){length / 2, step == NO_LINE ? 0 : step};
}

static int64_t next_signed(Cursor *cursor) {
  enum { BITS = 6, MORE = 1 << BITS };
  uint64_t value = 0;
  uint8_t byte = MORE;
  for (unsigned shift = 0; byte & MORE && shift < 32; shift += BITS) {
    byte = next_byte(cursor);
    value |= (uint64_t)(byte % MORE) << shift;
  }
  return value & 1 ? -(int64_t)(value >> 1) : (int64_t)(value >> 1);
}

// From 3.11: a byte of 1, four bits of form and three of length, then bytes without the top bit.
static Run next_location(Cursor *cursor) {
  enum { STARTS_ENTRY = 0x80, FORM_ONE_LINE = 10, FORM_NO_COLUMNS = 13, FORM_LONG = 14 };
  uint8_t first = next_byte(cursor);
  unsigned form = (first >> 3) & 15;
  Run run = {.code_units = (first & 7) + 1};
  if (form == FORM_NO_COLUMNS || form == FORM_LONG)
    run.line_step = next_signed(cursor);
  else if (form >= FORM_ONE_LINE && form < FORM_NO_COLUMNS)
    run.line_step = form - FORM_ONE_LINE;
  while (cursor->at < cursor->table->len && !(cursor->table->data[cursor->at] & STARTS_ENTRY))
    cursor->at++;
  return run;
}

uint32_t line_of_instruction(const Layout *layout, const GByteArray *table, int32_t first_line, int64_t index) {
  Cursor cursor = {.table = table};
  int64_t line = first_line;
  while (index >= 0) {
    if (cursor.at == table->len)
      return 0;
    Run run = layout->minor == 10 ? next_pair(&cursor) : next_location(&cursor);
    line += run.line_step;
    index -= run.code_units;
  }
  return line > 0 && line <= INT32_MAX ? line : 0;
}
