#include "stacks/v8/positions.h"

#include <string.h>

#include "stacks/v8/deopt.h"

// Opcodes below this are prefixes that widen the next one's operands: the even to two bytes, the odd to four.
enum { FIRST_PLAIN_OPCODE = 4 };
enum { INLINING_BYTES = 16, INLINING_LITERAL = 8 };

// V8 packs both into one word, each plus one.
static int32_t script_position(uint64_t packed) {
  return (int32_t)(packed >> 1 & 0x3fffffff) - 1;
}

static int32_t inlining_id(uint64_t packed) {
  return (int32_t)(packed >> 31 & 0xffff) - 1;
}

// A table is pairs of differences: in the code offset, which has flags in its lowest bits, and in the position.
static uint64_t look_up(const V8Heap *heap, V8Value table, int64_t offset) {
  g_auto(V8Bytes) bytes = v8_bytes_of(heap, table);
  unsigned flag_bits = heap->layout->version->unsigned_code_offsets ? 2 : 1;
  int64_t at = -1;
  uint64_t packed = 0;
  while (v8_bytes_left(&bytes)) {
    at += (uint32_t)v8_bytes_varint(&bytes) >> flag_bits;
    if (at > offset && packed)
      break;
    uint64_t zigzag = v8_bytes_varint(&bytes);
    packed += (zigzag >> 1) ^ -(zigzag & 1);
  }
  return packed;
}

int32_t v8_position_in_bytecode(const V8Heap *heap, V8Value bytecode, int64_t offset) {
  return script_position(look_up(heap, v8_field(heap, bytecode, heap->layout->version->bytecode.positions), offset));
}

static bool skip_instruction(const V8Version *version, size_t opcode_count, V8Bytes *bytecode) {
  unsigned opcode = v8_bytes_fixed(bytecode, 1);
  unsigned widening = 0;
  if (opcode < FIRST_PLAIN_OPCODE) {
    widening = opcode & 1 ? 3 : 1;
    opcode = v8_bytes_fixed(bytecode, 1);
  }
  if (opcode >= opcode_count)
    return false;
  bytecode->at += version->bytecode.sizes[opcode] - '1';
  bytecode->at += (size_t)widening * (version->bytecode.scalable_operands[opcode] - '0');
  return true;
}

// Baseline code lists the size of its prologue, and then that of the machine code for each instruction.
static int32_t position_in_baseline(const V8Heap *heap, const V8Code *code, V8Value shared, uint64_t pc_offset) {
  const V8Version *version = heap->layout->version;
  V8Value array = v8_bytecode_of(heap, shared);
  uint32_t length = v8_smi(v8_field(heap, array, V8_ARRAY_LENGTH));
  g_auto(V8Bytes) bytecode = v8_bytes_at(heap, v8_address(array, version->bytecode.data), length);
  g_auto(V8Bytes) sizes = v8_bytes_of(heap, code->positions);
  size_t opcode_count = strlen(version->bytecode.sizes);
  int64_t offset = -1;
  for (uint64_t start = v8_bytes_varint(&sizes); v8_bytes_left(&sizes); start += v8_bytes_varint(&sizes)) {
    if (start <= pc_offset)
      offset = (int64_t)bytecode.at;
    if (!v8_bytes_left(&bytecode) || !skip_instruction(version, opcode_count, &bytecode))
      return V8_NO_POSITION;
  }
  // The two end together only if the row's sizes are this build's.
  return bytecode.at == bytecode.size ? v8_position_in_bytecode(heap, array, offset) : V8_NO_POSITION;
}

static bool positions_in_table(const V8Heap *heap, const V8Code *code, V8Value shared, uint64_t pc_offset,
                               V8Positions *positions) {
  uint64_t packed = look_up(heap, code->positions, (int64_t)pc_offset);
  V8Value inlinings = v8_element(heap, code->data, heap->layout->version->deopt.inlinings);
  v8_type(heap, &inlinings);
  for (positions->count = 0; packed && positions->count < V8_MAX_INLINED;) {
    int64_t entry = V8_ARRAY_DATA + (int64_t)inlining_id(packed) * INLINING_BYTES;
    int32_t literal = inlining_id(packed) < 0 ? -1 : (int32_t)v8_field32(heap, inlinings, entry + INLINING_LITERAL);
    positions->calls[positions->count].shared = literal < 0 ? shared : v8_code_inlined(heap, code, literal);
    positions->calls[positions->count++].position = script_position(packed);
    if (inlining_id(packed) < 0)
      return true;
    packed = v8_field(heap, inlinings, entry);
  }
  return false;
}

V8Positions v8_positions_in_code(const V8Heap *heap, const V8Code *code, V8Value shared, uint64_t pc, bool is_return) {
  uint64_t pc_offset = pc - code->instructions.address;
  if (v8_code_is_baseline(heap, code))
    return (V8Positions){1, {{shared, position_in_baseline(heap, code, shared, pc_offset - is_return)}}};
  V8Positions positions;
  // The table is empty for Maglev up to Node 24, and gives a call that has no entry the position of its neighbour.
  if ((is_return && v8_deopt_at_call(heap, code, pc_offset, &positions)) ||
      positions_in_table(heap, code, shared, pc_offset - is_return, &positions) ||
      v8_deopt_near(heap, code, pc_offset, &positions))
    return positions;
  return (V8Positions){1, {{shared, V8_NO_POSITION}}};
}
