// The kinds of value that an option takes, wherever it is given: as a flag, in a variable or in loopspy.json.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum {
  VALUE_SWITCH,   // 1 for on, 0 for off
  VALUE_TEXT,     // has no number
  VALUE_FILE,     // has no number
  VALUE_FOLDER,   // has no number
  VALUE_CHOICE,   // the choice's index
  VALUE_FORMAT,   // the index in FORMATS
  VALUE_COUNT,    // as given
  VALUE_MARGIN,   // a percentage if the text has a "%", else nanoseconds
  VALUE_SIZE,     // bytes
  VALUE_DURATION, // nanoseconds
  VALUE_MOMENT,   // has no number: see moment_parse
  VALUE_KIND_COUNT
} ValueKind;

typedef struct {
  ValueKind kind;
  const char *choices; // separated by '|'
  const char *least;   // the smallest value that is accepted, as a user would write it
} ValueType;

// The error says what was expected; the caller adds where the text came from.
bool value_parse(const ValueType *type, const char *text, uint64_t *number, GError **error);

// "DURATION", as help shows it; NULL for a switch.
const char *value_placeholder(const ValueType *type);

// The words that the type accepts, separated by '|', or NULL when they cannot be listed.
char *value_choices(const ValueType *type);
