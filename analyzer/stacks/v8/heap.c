#include "stacks/v8/heap.h"

enum { STRONG_TAG = 1, WEAK_BIT = 2, MAP_TYPE = 12, FUNCTION_TYPES = 17 };
enum { MAX_BYTES = 4 << 20, MAX_CACHED_BYTES = 4096 };

V8Value v8_field(const V8Heap *heap, V8Value object, int64_t offset) {
  return v8_is_pointer(object) ? capture_word(heap->capture, v8_address(object, offset)) : 0;
}

uint32_t v8_field32(const V8Heap *heap, V8Value object, int64_t offset) {
  uint32_t value;
  return v8_is_pointer(object) && capture_read(heap->capture, v8_address(object, offset), &value, sizeof value) ? value
                                                                                                                : 0;
}

int v8_type(const V8Heap *heap, V8Value *object) {
  *object &= ~(V8Value)WEAK_BIT;
  V8Value map = v8_field(heap, *object, 0);
  // The collector leaves the new address, untagged, in place of the map.
  if (v8_is_pointer(map + STRONG_TAG)) {
    *object = map + STRONG_TAG;
    map = v8_field(heap, *object, 0);
  }
  uint16_t type;
  return v8_is_pointer(map) && capture_read(heap->capture, v8_address(map, MAP_TYPE), &type, sizeof type) ? type
                                                                                                          : V8_NO_TYPE;
}

V8Value v8_as(const V8Heap *heap, V8Value object, int type) {
  return v8_type(heap, &object) == type && type >= 0 ? object : 0;
}

V8Value v8_element(const V8Heap *heap, V8Value array, int64_t index) {
  if (v8_type(heap, &array) == V8_NO_TYPE || index < 0 || index >= v8_smi(v8_field(heap, array, V8_ARRAY_LENGTH)))
    return 0;
  return v8_field(heap, array, V8_ARRAY_DATA + index * V8_WORD);
}

V8Value v8_shared_of(const V8Heap *heap, V8Value function) {
  int type = v8_type(heap, &function) - heap->layout->type.first_function;
  if (type < 0 || type >= FUNCTION_TYPES)
    return 0;
  return v8_as(heap, v8_field(heap, function, heap->layout->version->function_shared), heap->layout->type.shared);
}

V8Bytes v8_bytes_at(const V8Heap *heap, uint64_t address, uint64_t size) {
  if (size == 0 || size > MAX_BYTES)
    return (V8Bytes){0};
  V8Bytes bytes = {.data = g_malloc(size), .size = size};
  // The capture's cache would take a large read a page at a time.
  if (size > MAX_CACHED_BYTES ? !target_read(heap->capture->target, address, bytes.data, size)
                              : !capture_read(heap->capture, address, bytes.data, size))
    v8_bytes_clear(&bytes);
  return bytes;
}

V8Bytes v8_bytes_of(const V8Heap *heap, V8Value byte_array) {
  int type = v8_type(heap, &byte_array);
  if (type != heap->layout->type.bytes && type != heap->layout->type.trusted_bytes)
    return (V8Bytes){0};
  uint32_t size = v8_smi(v8_field(heap, byte_array, V8_ARRAY_LENGTH));
  return v8_bytes_at(heap, v8_address(byte_array, V8_ARRAY_DATA), size);
}

void v8_bytes_clear(V8Bytes *bytes) {
  g_free(bytes->data);
  *bytes = (V8Bytes){0};
}

static uint8_t next_byte(V8Bytes *bytes) {
  return v8_bytes_left(bytes) ? bytes->data[bytes->at++] : 0;
}

uint32_t v8_bytes_fixed(V8Bytes *bytes, unsigned width) {
  uint64_t value = 0;
  for (unsigned i = 0; i < width && i < sizeof value; i++)
    value |= (uint64_t)next_byte(bytes) << (8 * i);
  return (uint32_t)value;
}

uint64_t v8_bytes_varint(V8Bytes *bytes) {
  uint64_t value = 0;
  for (unsigned shift = 0; shift < 64; shift += 7) {
    uint8_t byte = next_byte(bytes);
    value |= (uint64_t)(byte & 0x7f) << shift;
    if (!(byte & 0x80))
      break;
  }
  return value;
}
