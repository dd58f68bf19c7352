// Deep copies of records, for sinks that keep them.
#include "recording/shapes.h"

static uint32_t item_count(const Field *field, const void *base) {
  if (field->kind == FIELD_LIST)
    return FIELD_AT(uint32_t, base, field->count_offset);
  return FIELD_AT(void *, base, field->offset) ? 1 : 0;
}

// Replaces each pointer in a shallow copy by one of its own.
static void take_ownership(const Shape *shape, void *base) {
  for (const Field *field = shape->fields; field < shape->fields + shape->field_count; field++) {
    void *member = (char *)base + field->offset;
    if (field->kind == FIELD_TEXT) {
      const char *text = *(const char **)member;
      *(char **)member = text ? g_utf8_make_valid(text, -1) : NULL;
    } else if (field->kind == FIELD_STACK) {
      stack_ref(*(const Stack **)member);
    } else if (field->kind == FIELD_STRUCT) {
      take_ownership(field->shape, member);
    } else if (field->shape) {
      size_t size = item_count(field, base) * field->shape->size;
      char *items = *(char **)member = g_memdup2(*(void **)member, size);
      for (size_t at = 0; at < size; at += field->shape->size)
        take_ownership(field->shape, items + at);
    }
  }
}

static void release(const Shape *shape, void *base) {
  for (const Field *field = shape->fields; field < shape->fields + shape->field_count; field++) {
    void *member = (char *)base + field->offset;
    if (field->kind == FIELD_TEXT) {
      g_free(*(char **)member);
    } else if (field->kind == FIELD_STACK) {
      stack_unref(*(const Stack **)member);
    } else if (field->kind == FIELD_STRUCT) {
      release(field->shape, member);
    } else if (field->shape) {
      for (uint32_t i = 0; i < item_count(field, base); i++)
        release(field->shape, *(char **)member + i * field->shape->size);
      g_free(*(char **)member);
    }
  }
}

Record *record_copy(const Record *record) {
  Record *copy = g_memdup2(record, sizeof *record);
  take_ownership(&RECORD_SHAPES[copy->type], &copy->run);
  return copy;
}

void record_free(void *record) {
  Record *copy = record;
  if (copy)
    release(&RECORD_SHAPES[copy->type], &copy->run);
  g_free(copy);
}
