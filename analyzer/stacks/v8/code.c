#include "stacks/v8/code.h"

enum { PAGE_BYTES = 4096, MAX_SEARCHED_PAGES = 256, HEADER_ALIGNMENT = 16, KIND_MASK = 15 };
enum { STREAM_CODE = 8, WRAPPER_SHARED = 8, SHARED_DATA = 8, INTERPRETER_DATA_BYTECODE = 8 };

bool v8_code_read(const V8Heap *heap, V8Value object, V8Code *code) {
  const V8Version *version = heap->layout->version;
  object = v8_as(heap, object, heap->layout->type.code);
  *code = (V8Code){
      .object = object,
      .instructions.address =
          version->code.start ? v8_field(heap, object, version->code.start) : v8_address(object, version->code.header),
      .instructions.size = v8_field32(heap, object, version->code.size),
      .data = v8_field(heap, object, version->code.data),
      .positions = v8_field(heap, object, version->code.positions),
      .kind = v8_field32(heap, object, version->code.flags) & KIND_MASK,
  };
  return object != 0;
}

// Instructions hold pointers to any object, which can pass for a map. Only a map's map is its own map.
static bool is_map(const V8Heap *heap, V8Value object) {
  V8Value map = v8_field(heap, object, 0);
  return map && v8_field(heap, map, 0) == map;
}

// Where the instructions are an object of their own, the two objects point to each other.
static bool read_header(const V8Heap *heap, V8Value header, V8Code *code) {
  int stream = heap->layout->version->code.stream;
  if (!stream)
    return is_map(heap, v8_field(heap, header, 0)) && v8_code_read(heap, header, code);
  return v8_as(heap, header, heap->layout->type.instruction_stream) &&
         v8_code_read(heap, v8_field(heap, header, STREAM_CODE), code) &&
         v8_field(heap, code->object, stream) == header;
}

bool v8_code_find(const V8Heap *heap, uint64_t pc, V8Code *code) {
  uint64_t page = pc - pc % PAGE_BYTES;
  for (int pages = 0; pages < MAX_SEARCHED_PAGES; pages++, page -= PAGE_BYTES) {
    uint64_t words[PAGE_BYTES / V8_WORD];
    if (!capture_read(heap->capture, page, words, sizeof words))
      return false;
    for (int at = (int)MIN(pc - page, PAGE_BYTES - 1) / HEADER_ALIGNMENT * HEADER_ALIGNMENT; at >= 0;
         at -= HEADER_ALIGNMENT)
      // A call can be the last instruction, so that it returns to the very end.
      if (v8_is_pointer(words[at / V8_WORD]) && read_header(heap, page + at + 1, code))
        return pc - code->instructions.address <= code->instructions.size;
  }
  return false;
}

bool v8_code_is_baseline(const V8Heap *heap, const V8Code *code) {
  return code->kind == (uint64_t)heap->layout->baseline_kind;
}

bool v8_code_is_maglev(const V8Heap *heap, const V8Code *code) {
  return code->kind == (uint64_t)heap->layout->baseline_kind + 1;
}

static V8Value unwrap_bytecode(const V8Heap *heap, V8Value data) {
  if (v8_type(heap, &data) == heap->layout->type.interpreter_data)
    data = v8_field(heap, data, INTERPRETER_DATA_BYTECODE);
  return v8_as(heap, data, heap->layout->type.bytecode);
}

V8Value v8_bytecode_of(const V8Heap *heap, V8Value shared) {
  V8Value data = v8_field(heap, shared, SHARED_DATA);
  V8Code baseline;
  return unwrap_bytecode(heap, v8_code_read(heap, data, &baseline) ? baseline.data : data);
}

bool v8_code_belongs_to(const V8Heap *heap, const V8Code *code, V8Value shared) {
  if (v8_code_is_baseline(heap, code)) {
    V8Value bytecode = unwrap_bytecode(heap, code->data);
    return bytecode && bytecode == v8_bytecode_of(heap, shared);
  }
  V8Value owner = v8_element(heap, code->data, heap->layout->version->deopt.shared);
  if (v8_type(heap, &owner) != heap->layout->type.shared)
    owner = v8_as(heap, v8_field(heap, owner, WRAPPER_SHARED), heap->layout->type.shared);
  return owner == shared;
}

V8Value v8_code_inlined(const V8Heap *heap, const V8Code *code, int64_t literal) {
  V8Value literals = v8_element(heap, code->data, heap->layout->version->deopt.literals);
  return v8_as(heap, v8_element(heap, literals, literal), heap->layout->type.shared);
}
