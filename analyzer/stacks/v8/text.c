#include "stacks/v8/text.h"

#include <string.h>

// Bits of a string's type.
enum { SEQUENTIAL = 0, CONS = 1, EXTERNAL = 2, SLICED = 3, THIN = 5, REPRESENTATION_MASK = 7 };
enum { ONE_BYTE = 8, UNCACHED = 16, FIRST_OTHER_TYPE = 128 };
// Its fields.
enum { LENGTH = 12, FIRST = 16, SECOND = 24 };
enum { MAX_LENGTH = 1 << 29, MAX_NESTING = 64, MAX_PIECES = 1024, MAX_PIECE_UNITS = 1 << 16 };

// Units that lie side by side in memory.
typedef struct {
  uint64_t address;
  uint32_t count;
  unsigned width;
} Piece;

// While the collector promotes a large object, it is forwarded to itself, and its type is kept elsewhere.
static bool is_being_promoted(const V8Heap *heap, V8Value object) {
  return v8_is_pointer(object) && v8_field(heap, object, 0) == v8_address(object, 0);
}

uint32_t v8_text_length(const V8Heap *heap, V8Value string) {
  int type = v8_type(heap, &string);
  bool is_text = type == V8_NO_TYPE ? is_being_promoted(heap, string) : type < FIRST_OTHER_TYPE;
  uint32_t length = is_text ? v8_field32(heap, string, LENGTH) : 0;
  return length <= MAX_LENGTH ? length : 0;
}

// Shortens piece->count to what lies in one piece from `index` on.
static bool find_piece(const V8Heap *heap, V8Value string, uint32_t index, Piece *piece) {
  for (int depth = 0; depth < MAX_NESTING; depth++) {
    uint32_t length = v8_text_length(heap, string);
    if (index >= length)
      return false;
    int type = v8_type(heap, &string);
    piece->count = MIN(piece->count, length - index);
    piece->width = type & ONE_BYTE ? 1 : 2;
    V8Value first = v8_field(heap, string, FIRST);
    switch (type & REPRESENTATION_MASK) {
    case SEQUENTIAL:
      piece->address = v8_address(string, FIRST) + (uint64_t)index * piece->width;
      return true;
    case EXTERNAL:
      piece->address = v8_field(heap, string, SECOND) + (uint64_t)index * piece->width;
      return !(type & UNCACHED);
    case SLICED:
      index += (uint32_t)v8_smi(v8_field(heap, string, SECOND));
      break;
    case CONS:
      length = v8_text_length(heap, first);
      if (index >= length) {
        index -= length;
        first = v8_field(heap, string, SECOND);
      }
      break;
    case THIN:
      break;
    default:
      return false;
    }
    string = first;
  }
  return false;
}

uint64_t v8_text_address(const V8Heap *heap, V8Value string, uint32_t index) {
  Piece piece = {.count = 1};
  return find_piece(heap, string, index, &piece) ? piece.address : 0;
}

static bool read_piece(const V8Heap *heap, const Piece *piece, gunichar2 *units) {
  g_auto(V8Bytes) bytes = v8_bytes_at(heap, piece->address, (uint64_t)piece->count * piece->width);
  if (!bytes.data)
    return false;
  if (piece->width == sizeof *units)
    memcpy(units, bytes.data, bytes.size);
  else
    for (size_t i = 0; i < bytes.size; i++)
      units[i] = bytes.data[i];
  return true;
}

bool v8_text_read(const V8Heap *heap, V8Value string, uint32_t from, uint32_t count, gunichar2 *units) {
  uint32_t done = 0;
  for (int pieces = 0; done < count && pieces < MAX_PIECES; pieces++) {
    Piece piece = {.count = MIN(count - done, MAX_PIECE_UNITS)};
    if (!find_piece(heap, string, from + done, &piece) || !read_piece(heap, &piece, units + done))
      return false;
    done += piece.count;
  }
  return done == count;
}

char *v8_text_dup(const V8Heap *heap, V8Value string, uint32_t limit) {
  uint32_t length = v8_text_length(heap, string);
  length = MIN(length, limit);
  if (length == 0)
    return NULL;
  g_autofree gunichar2 *units = g_new(gunichar2, length);
  glong units_read; // asking for it lets the limit cut a surrogate pair
  return v8_text_read(heap, string, 0, length, units) ? g_utf16_to_utf8(units, length, &units_read, NULL, NULL) : NULL;
}
