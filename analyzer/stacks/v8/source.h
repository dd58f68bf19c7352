// A copy of JavaScript source, with its lines. Positions and columns count UTF-16 units, as V8 and source maps do.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
  // A byte for each unit, so that an index is a position: ASCII as it is, and the rest with the high bit set.
  GString *text;
  uint32_t length;     // stays when the text is dropped
  GArray *line_starts; // of uint32_t
} V8Source;

static inline bool v8_ends_line(gunichar2 unit) {
  return unit == '\n' || unit == '\r' || unit == 0x2028 || unit == 0x2029;
}

V8Source *v8_source_new(void);
// As Node reads a file: what is not UTF-8 becomes U+FFFD.
V8Source *v8_source_of_utf8(const char *bytes, size_t size);
void v8_source_free(V8Source *source);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(V8Source, v8_source_free)

// Returns false, and adds nothing, once the source has too many lines.
bool v8_source_append(V8Source *source, const gunichar2 *units, uint32_t count);
void v8_source_drop_text(V8Source *source);

// Lines and columns count from 0. Both return false for a place that the source does not have.
bool v8_source_locate(const V8Source *source, int32_t position, uint32_t *line, uint32_t *column);
bool v8_source_position(const V8Source *source, uint32_t line, uint32_t column, uint32_t *position);
