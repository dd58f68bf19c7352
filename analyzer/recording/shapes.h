// The layout of each record, declared once for the encoder, the decoder and the copier.
#pragma once

#include "recording/records.h"

#define FORMAT_NAME "loopspy"
#define FORMAT_NAME_KEY "format"
#define FORMAT_VERSION_KEY "format_version"
#define SEQ_KEY "seq"
enum {
  FORMAT_VERSION = 1,
  MAX_LINE_BYTES = 4 << 20,
  MAX_DEFINITION_NUMBER = 1 << 20, // of a frame or a stack
};

// The records that others refer to by id, each before those that refer to it.
static const RecordType DEFINING_TYPES[] = {RECORD_PROCESS, RECORD_LOOP, RECORD_POOL};

typedef enum {
  FIELD_U64,
  FIELD_U32,
  FIELD_I32,
  FIELD_REAL,
  FIELD_BOOL,
  FIELD_ADDRESS, // a hex string, as JSON's numbers are too short
  FIELD_TEXT,
  FIELD_ENUM,
  FIELD_STACK,
  FIELD_STRUCT,
  FIELD_OPTIONAL, // a pointer to one struct, or NULL
  FIELD_LIST,     // a pointer to structs, with a uint32_t count
} FieldKind;

typedef struct {
  const char *name;
  size_t offset;
  FieldKind kind;
  const char *const *names;  // of an enum's values
  const struct Shape *shape; // of a struct, or of a list's items
  size_t count_offset;       // of a list
} Field;

typedef struct Shape {
  const Field *fields;
  size_t field_count;
  size_t size;
  bool positional; // written as an array, as it comes too often to spell out its names
} Shape;

extern const Shape RECORD_SHAPES[RECORD_TYPE_COUNT];
extern const Shape FRAME_SHAPE;

#define FIELD_AT(type, base, offset) (*(type *)((char *)(base) + (offset)))

// A copy that owns its text, lists and references to stacks.
Record *record_copy(const Record *record);
void record_free(void *record);
