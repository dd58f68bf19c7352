#include "recording/encoder.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "recording/names.h"
#include "recording/shapes.h"

// Past these the encoder forgets, which bounds its memory and the reader's.
enum { MAX_KNOWN_FRAMES = 1 << 17, MAX_KNOWN_STACK_FRAMES = 1 << 20, MAX_KNOWN_STACKS = 1 << 16 };
enum { MAX_TEXT_BYTES = 4096 };

struct Encoder {
  GHashTable *frames; // to their numbers, from 1
  GHashTable *stacks; // the same; holds references
  size_t stack_frames;
  GString *lines;
};

Encoder *encoder_new(void) {
  Encoder *encoder = g_new0(Encoder, 1);
  encoder->frames = g_hash_table_new(NULL, NULL);
  encoder->stacks = g_hash_table_new_full(NULL, NULL, (GDestroyNotify)stack_unref, NULL);
  return encoder;
}

void encoder_free(Encoder *encoder) {
  g_hash_table_unref(encoder->frames);
  g_hash_table_unref(encoder->stacks);
  g_free(encoder);
}

void encoder_forget(Encoder *encoder) {
  g_hash_table_remove_all(encoder->frames);
  g_hash_table_remove_all(encoder->stacks);
  encoder->stack_frames = 0;
}

cJSON *json_integer(uint64_t value) {
  char digits[24];
  char *first = digits + sizeof digits - 1;
  *first = '\0';
  do {
    *--first = (char)('0' + value % 10);
  } while (value /= 10);
  return cJSON_CreateRaw(first);
}

static cJSON *line_new(const char *type) {
  cJSON *line = cJSON_CreateObject();
  cJSON_AddItemToObjectCS(line, "type", cJSON_CreateStringReference(type));
  return line;
}

// Returns false, having added nothing, when a reader would refuse the line for its length.
static bool line_finish(Encoder *encoder, cJSON *line) {
  char *text = cJSON_PrintUnformatted(line);
  bool fits = text && strlen(text) < MAX_LINE_BYTES - 2;
  if (fits)
    g_string_append_c(g_string_append(encoder->lines, text), '\n');
  cJSON_free(text);
  cJSON_Delete(line);
  return fits;
}

static cJSON *encode_shape(Encoder *encoder, const Shape *shape, const void *base, cJSON *into);

static cJSON *definition_new(GHashTable *numbers, const void *key, const char *type) {
  guint number = g_hash_table_size(numbers) + 1;
  g_hash_table_insert(numbers, (void *)key, GUINT_TO_POINTER(number));
  cJSON *line = line_new(type);
  cJSON_AddItemToObjectCS(line, "id", json_integer(number));
  return line;
}

static cJSON *encode_frame(Encoder *encoder, const Frame *frame) {
  if (!g_hash_table_contains(encoder->frames, frame))
    line_finish(encoder, encode_shape(encoder, &FRAME_SHAPE, frame, definition_new(encoder->frames, frame, "frame")));
  return json_integer(GPOINTER_TO_UINT(g_hash_table_lookup(encoder->frames, frame)));
}

static cJSON *encode_stack(Encoder *encoder, const Stack *stack) {
  if (!g_hash_table_contains(encoder->stacks, stack)) {
    cJSON *line = definition_new(encoder->stacks, stack_ref(stack), "stack");
    cJSON *frames = cJSON_AddArrayToObject(line, "frames");
    for (uint32_t i = 0; i < stack->depth; i++)
      cJSON_AddItemToArray(frames, encode_frame(encoder, stack->frames[i]));
    encoder->stack_frames += stack->depth;
    line_finish(encoder, line);
  }
  return json_integer(GPOINTER_TO_UINT(g_hash_table_lookup(encoder->stacks, stack)));
}

static cJSON *encode_text(const char *text) {
  g_autofree char *valid = g_utf8_make_valid(text, (gssize)strnlen(text, MAX_TEXT_BYTES));
  return cJSON_CreateString(valid);
}

static cJSON *encode_address(uint64_t address) {
  char text[24];
  g_snprintf(text, sizeof text, "0x%" PRIx64, address);
  return cJSON_CreateString(text);
}

static cJSON *encode_struct(Encoder *encoder, const Shape *shape, const void *base) {
  return encode_shape(encoder, shape, base, shape->positional ? cJSON_CreateArray() : cJSON_CreateObject());
}

static cJSON *encode_list(Encoder *encoder, const Shape *shape, const char *items, uint32_t count) {
  cJSON *list = count ? cJSON_CreateArray() : NULL;
  for (uint32_t i = 0; i < count; i++)
    cJSON_AddItemToArray(list, encode_struct(encoder, shape, items + i * shape->size));
  return list;
}

// Returns NULL for zero, false, NULL and an empty list, which are left out.
static cJSON *encode_field(Encoder *encoder, const Field *field, const void *base) {
#define VALUE(type) FIELD_AT(type, base, field->offset)
  switch (field->kind) {
  case FIELD_U64:
    return VALUE(uint64_t) ? json_integer(VALUE(uint64_t)) : NULL;
  case FIELD_U32:
    return VALUE(uint32_t) ? json_integer(VALUE(uint32_t)) : NULL;
  case FIELD_I32:
    return VALUE(int32_t) > 0 ? json_integer((uint64_t)VALUE(int32_t)) : NULL;
  case FIELD_REAL:
    return cJSON_CreateNumber(isfinite(VALUE(double)) ? VALUE(double) : -1);
  case FIELD_BOOL:
    return VALUE(bool) ? cJSON_CreateTrue() : NULL;
  case FIELD_ADDRESS:
    return VALUE(uint64_t) ? encode_address(VALUE(uint64_t)) : NULL;
  case FIELD_TEXT:
    return VALUE(char *) ? encode_text(VALUE(char *)) : NULL;
  case FIELD_ENUM:
    return cJSON_CreateStringReference(field->names[VALUE(unsigned)]);
  case FIELD_STACK:
    return VALUE(Stack *) ? encode_stack(encoder, VALUE(Stack *)) : NULL;
  case FIELD_STRUCT:
    return encode_struct(encoder, field->shape, &VALUE(char));
  case FIELD_OPTIONAL:
    return VALUE(void *) ? encode_struct(encoder, field->shape, VALUE(void *)) : NULL;
  case FIELD_LIST:
    return encode_list(encoder, field->shape, VALUE(char *), FIELD_AT(uint32_t, base, field->count_offset));
  }
  return NULL;
#undef VALUE
}

static cJSON *encode_shape(Encoder *encoder, const Shape *shape, const void *base, cJSON *into) {
  size_t position = 0;
  for (size_t i = 0; i < shape->field_count; i++) {
    cJSON *value = encode_field(encoder, &shape->fields[i], base);
    if (value && shape->positional) {
      for (; position++ < i;)
        cJSON_AddItemToArray(into, cJSON_CreateNull());
      cJSON_AddItemToArray(into, value);
    } else if (value) {
      cJSON_AddItemToObjectCS(into, shape->fields[i].name, value);
    }
  }
  return into;
}

static bool append_record(Encoder *encoder, const Record *record) {
  cJSON *line = line_new(RECORD_TYPE_NAMES[record->type]);
  if (record->type == RECORD_RUN) {
    cJSON_AddStringToObject(line, FORMAT_NAME_KEY, FORMAT_NAME);
    cJSON_AddNumberToObject(line, FORMAT_VERSION_KEY, FORMAT_VERSION);
  }
  encode_shape(encoder, &RECORD_SHAPES[record->type], &record->run, line);
  if (record->seq)
    cJSON_AddItemToObjectCS(line, SEQ_KEY, json_integer(record->seq));
  return line_finish(encoder, line);
}

// Lets the heavier of each two neighbours stand for both.
static uint32_t halve_samples(Sample *samples, uint32_t count) {
  for (uint32_t i = 0; i < count; i += 2) {
    Sample first = samples[i];
    Sample second = i + 1 < count ? samples[i + 1] : (Sample){0};
    Sample kept = second.weight_ns > first.weight_ns ? second : first;
    kept.offset_ns = first.offset_ns;
    kept.weight_ns = first.weight_ns + second.weight_ns;
    kept.count = first.count + second.count;
    kept.cpu_ns = first.cpu_ns + second.cpu_ns;
    samples[i / 2] = kept;
  }
  return (count + 1) / 2;
}

void encoder_append(Encoder *encoder, const Record *record, GString *lines) {
  if (g_hash_table_size(encoder->frames) > MAX_KNOWN_FRAMES || g_hash_table_size(encoder->stacks) > MAX_KNOWN_STACKS ||
      encoder->stack_frames > MAX_KNOWN_STACK_FRAMES)
    encoder_forget(encoder);
  encoder->lines = lines;
  if (append_record(encoder, record) || record->type != RECORD_BLOCK)
    return;
  Record thinned = *record;
  g_autofree Sample *samples = g_memdup2(record->block.samples, record->block.sample_count * sizeof *samples);
  thinned.block.samples = samples;
  do {
    thinned.block.sample_count = halve_samples(samples, thinned.block.sample_count);
  } while (!append_record(encoder, &thinned) && thinned.block.sample_count > 1);
}
