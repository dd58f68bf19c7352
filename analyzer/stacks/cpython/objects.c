#include "stacks/cpython/objects.h"

#include <limits.h>
#include <string.h>

enum { TYPE_NAME = 24, STRING_STATE = 32, MAX_C_NAME = 128, MAX_STRING_LENGTH = PATH_MAX };

static bool read_capture(void *capture, uint64_t address, void *buffer, size_t size) {
  return capture_read(capture, address, buffer, size);
}

Heap heap_of_capture(const Interpreter *interpreter, Capture *capture) {
  return (Heap){interpreter, read_capture, capture};
}

static bool read_target(void *target, uint64_t address, void *buffer, size_t size) {
  return target_read(target, address, buffer, size);
}

Heap heap_of_target(const Interpreter *interpreter, Target *target) {
  return (Heap){interpreter, read_target, target};
}

bool heap_read(const Heap *heap, uint64_t address, void *buffer, size_t size) {
  // A field of a null pointer costs no system call.
  if (address < LOWEST_ADDRESS || address > INT64_MAX)
    return false;
  return !size || heap->read(heap->source, address, buffer, size);
}

uint64_t heap_word(const Heap *heap, uint64_t address) {
  uint64_t value;
  return heap_read(heap, address, &value, sizeof value) ? value : 0;
}

int32_t heap_int(const Heap *heap, uint64_t address) {
  int32_t value;
  return heap_read(heap, address, &value, sizeof value) ? value : 0;
}

uint8_t heap_byte(const Heap *heap, uint64_t address) {
  uint8_t value;
  return heap_read(heap, address, &value, sizeof value) ? value : 0;
}

uint64_t heap_reference(const Heap *heap, uint64_t address) {
  enum { BORROWED = 1 };
  uint64_t object = heap_word(heap, address) & ~(uint64_t)BORROWED;
  return object % WORD_SIZE ? 0 : object;
}

char *heap_c_name(const Heap *heap, uint64_t address) {
  char name[MAX_C_NAME];
  for (size_t length = 0; length < sizeof name && heap_read(heap, address + length, &name[length], 1); length++)
    if (!g_ascii_isgraph(name[length]))
      return length && !name[length] ? g_strdup(name) : NULL;
  return NULL;
}

bool object_is(const Heap *heap, uint64_t object, Type type) {
  return heap_word(heap, object + OBJECT_TYPE) == heap->interpreter->types[type];
}

char *type_name(const Heap *heap, uint64_t type) {
  return heap_c_name(heap, heap_word(heap, type + TYPE_NAME));
}

char *object_type_name(const Heap *heap, uint64_t object) {
  return type_name(heap, heap_word(heap, object + OBJECT_TYPE));
}

static char *encode(const uint8_t *characters, size_t length, unsigned width) {
  enum { ESCAPED_BYTES = 0xDC00 }; // how Python holds the bytes of a path that it could not decode
  GString *text = g_string_sized_new(length);
  for (size_t i = 0; i < length; i++) {
    gunichar character = 0;
    memcpy(&character, characters + i * width, width);
    if (character >= ESCAPED_BYTES + 0x80 && character <= ESCAPED_BYTES + 0xFF)
      g_string_append_c(text, (char)(character - ESCAPED_BYTES));
    else
      g_string_append_unichar(text, character && g_unichar_validate(character) ? character : 0xFFFD);
  }
  return g_string_free(text, false);
}

char *string_read(const Heap *heap, uint64_t string) {
  enum { WIDTH_SHIFT = 2, WIDTH_MASK = 7, IS_COMPACT = 1 << 5, IS_ASCII = 1 << 6 };
  if (!object_is(heap, string, TYPE_STRING))
    return NULL;
  uint64_t length = heap_word(heap, string + OBJECT_LENGTH);
  unsigned state = heap_byte(heap, string + STRING_STATE);
  unsigned width = (state >> WIDTH_SHIFT) & WIDTH_MASK;
  if (length > MAX_STRING_LENGTH || !(state & IS_COMPACT) || (width != 1 && width != 2 && width != 4))
    return NULL;
  const Layout *layout = heap->interpreter->layout;
  uint64_t data = string + (state & IS_ASCII ? layout->string.ascii_data : layout->string.compact_data);
  uint8_t characters[MAX_STRING_LENGTH * sizeof(gunichar)];
  return heap_read(heap, data, characters, length * width) ? encode(characters, length, width) : NULL;
}

bool string_equals(const Heap *heap, uint64_t string, const char *text) {
  g_autofree char *found = heap_word(heap, string + OBJECT_LENGTH) == strlen(text) ? string_read(heap, string) : NULL;
  return !g_strcmp0(found, text);
}

GByteArray *bytes_read(const Heap *heap, uint64_t bytes, size_t max_size) {
  uint64_t size = heap_word(heap, bytes + OBJECT_LENGTH);
  if (!object_is(heap, bytes, TYPE_BYTES) || size > max_size)
    return NULL;
  g_autoptr(GByteArray) data = g_byte_array_set_size(g_byte_array_new(), size);
  return heap_read(heap, bytes + BYTES_DATA, data->data, size) ? g_steal_pointer(&data) : NULL;
}

uint64_t tuple_length(const Heap *heap, uint64_t tuple) {
  return object_is(heap, tuple, TYPE_TUPLE) ? heap_word(heap, tuple + OBJECT_LENGTH) : 0;
}

uint64_t tuple_item(const Heap *heap, uint64_t tuple, uint64_t index) {
  uint64_t items = tuple + heap->interpreter->layout->tuple_items;
  return index < tuple_length(heap, tuple) ? heap_word(heap, items + index * WORD_SIZE) : 0;
}
