// Reads V8's objects from outside. Any value may be junk: what cannot be read is 0, and every size has a bound.
#pragma once

#include "stacks/capture.h"
#include "stacks/v8/layout.h"

typedef struct {
  Capture *capture;
  const V8Layout *layout;
} V8Heap;

// A tagged word: a pointer to an object, plus one, or a small integer in the upper half.
typedef uint64_t V8Value;

enum { V8_WORD = 8, V8_NO_TYPE = -1, V8_ARRAY_LENGTH = 8, V8_ARRAY_DATA = 16 };

static inline bool v8_is_pointer(V8Value value) {
  return value % V8_WORD == 1 && value > UINT16_MAX && value >> 47 == 0;
}

static inline bool v8_is_smi(V8Value value) {
  return (uint32_t)value == 0;
}

static inline int32_t v8_smi(V8Value value) {
  return (int32_t)(value >> 32);
}

static inline uint64_t v8_address(V8Value object, int64_t offset) {
  return object - 1 + (uint64_t)offset;
}

V8Value v8_field(const V8Heap *heap, V8Value object, int64_t offset);
uint32_t v8_field32(const V8Heap *heap, V8Value object, int64_t offset);

// Also updates the pointer, where it is weak or the collector has moved the object.
int v8_type(const V8Heap *heap, V8Value *object);
// The object if it has this type, and otherwise 0.
V8Value v8_as(const V8Heap *heap, V8Value object, int type);

// Of any array of tagged words.
V8Value v8_element(const V8Heap *heap, V8Value array, int64_t index);

// The SharedFunctionInfo of a function, and 0 for anything else.
V8Value v8_shared_of(const V8Heap *heap, V8Value function);

// Bytes copied from the process, and a place in them. Reading past the end gives zeros.
typedef struct {
  uint8_t *data;
  size_t size;
  size_t at;
} V8Bytes;

// Both are empty on failure.
V8Bytes v8_bytes_at(const V8Heap *heap, uint64_t address, uint64_t size);
V8Bytes v8_bytes_of(const V8Heap *heap, V8Value byte_array);
void v8_bytes_clear(V8Bytes *bytes);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(V8Bytes, v8_bytes_clear)

static inline bool v8_bytes_left(const V8Bytes *bytes) {
  return bytes->at < bytes->size;
}

// A little-endian number of `width` bytes, and a number in groups of seven bits.
uint32_t v8_bytes_fixed(V8Bytes *bytes, unsigned width);
uint64_t v8_bytes_varint(V8Bytes *bytes);
