// An instance keeps its attributes in a dict, or from 3.11 in an array of values whose keys its class holds.
#include "stacks/cpython/attributes.h"

enum { DICT_KEYS = 32, DICT_VALUES = 40, MAX_ATTRIBUTES = 128 };
// Before the object, from 3.11.
enum { MANAGED_DICT = 24, MANAGED_VALUES_3_11 = 32 };
// From 3.13 the values follow the object's header, and have one of their own.
enum { INLINE_VALUES = 16, VALUES_HEADER_SIZE = 8 };

typedef struct {
  uint64_t keys;
  uint64_t values; // 0 when each follows its key
} Attributes;

typedef struct {
  uint64_t first_key;
  uint64_t count;
  unsigned size;
} Entries;

static Entries find_entries(const Heap *heap, uint64_t keys) {
  if (heap->interpreter->layout->minor == 10) {
    enum { SLOTS = 8, COUNT = 32, INDICES = 40 };
    uint64_t slots = heap_word(heap, keys + SLOTS);
    uint64_t index_size = slots <= UINT8_MAX ? 1 : 2;
    return (Entries){keys + INDICES + slots * index_size + WORD_SIZE, heap_word(heap, keys + COUNT), 3 * WORD_SIZE};
  }
  enum { LOG2_INDICES_SIZE = 9, KIND = 10, COUNT = 24, INDICES = 32 };
  unsigned hash_size = heap_byte(heap, keys + KIND) ? 0 : WORD_SIZE; // entries of strings hold no hash
  uint64_t indices_size = 1ULL << (heap_byte(heap, keys + LOG2_INDICES_SIZE) % 32);
  return (Entries){keys + INDICES + indices_size + hash_size, heap_word(heap, keys + COUNT), 2 * WORD_SIZE + hash_size};
}

static Attributes of_dict(const Heap *heap, uint64_t dict) {
  if (!object_is(heap, dict, TYPE_DICT))
    return (Attributes){0};
  uint64_t values = heap_word(heap, dict + DICT_VALUES);
  unsigned header_size = values && heap->interpreter->layout->minor >= 13 ? VALUES_HEADER_SIZE : 0;
  return (Attributes){heap_word(heap, dict + DICT_KEYS), values + header_size};
}

static Attributes find_attributes(const Heap *heap, uint64_t object) {
  const Layout *layout = heap->interpreter->layout;
  uint64_t type = heap_word(heap, object + OBJECT_TYPE);
  if (layout->type_dict_offset)
    return of_dict(heap, heap_word(heap, object + heap_word(heap, type + layout->type_dict_offset)));
  uint64_t dict = heap_word(heap, object - MANAGED_DICT);
  if (dict && dict % WORD_SIZE == 0)
    return of_dict(heap, dict);
  uint64_t keys = heap_word(heap, type + layout->type_shared_keys);
  if (layout->minor == 11)
    return (Attributes){keys, heap_word(heap, object - MANAGED_VALUES_3_11)};
  // 3.12 stores the values' address, less one, in the dict's place.
  return (Attributes){keys, layout->minor == 12 ? dict + 1 : object + INLINE_VALUES + VALUES_HEADER_SIZE};
}

uint64_t object_attribute(const Heap *heap, uint64_t object, const char *name) {
  Attributes attributes = find_attributes(heap, object);
  Entries entries = find_entries(heap, attributes.keys);
  for (uint64_t i = 0; i < MIN(entries.count, MAX_ATTRIBUTES); i++) {
    uint64_t key = entries.first_key + i * entries.size;
    if (string_equals(heap, heap_word(heap, key), name))
      return heap_word(heap, attributes.values ? attributes.values + i * WORD_SIZE : key + WORD_SIZE);
  }
  return 0;
}
