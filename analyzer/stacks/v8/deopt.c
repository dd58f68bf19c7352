#include "stacks/v8/deopt.h"

#include <string.h>

// Indexes into the deoptimisation data. Its entries start a few slots after the inlining positions.
enum { TRANSLATIONS = 0, SLOTS_BEFORE_ENTRIES = 4, ENTRY_SLOTS = 3, ENTRY_TRANSLATION = 1, ENTRY_EXIT = 2 };
enum { MAGLEV_HEADER_BYTES = 16, CONTINUATION_OPCODES = 2 };
enum { MAX_ENTRIES = 1 << 14, MAX_OPERATIONS = 1 << 16, MAX_OPERANDS = 9 };
enum { JUMP_BYTES = 6, SEARCHED_BYTES = 512 };

// A deoptimisation point, and how far it is from the address that is sought.
typedef struct {
  int64_t index;
  uint64_t distance;
} Point;

static const Point NO_POINT = {-1, UINT64_MAX};

static void consider(Point *best, int64_t index, uint64_t offset, uint64_t sought) {
  uint64_t distance = offset > sought ? offset - sought : sought - offset;
  if (index >= 0 && distance < best->distance)
    *best = (Point){index, distance};
}

static V8Value entry_field(const V8Heap *heap, const V8Code *code, int64_t index, int field) {
  int first = heap->layout->version->deopt.inlinings + SLOTS_BEFORE_ENTRIES;
  return v8_element(heap, code->data, first + index * ENTRY_SLOTS + field);
}

// The table of safepoints follows the instructions. Its header gives the width of each field of an entry.
static Point nearest_call(const V8Heap *heap, const V8Code *code, uint64_t pc_offset) {
  uint64_t table = code->instructions.address + code->instructions.size;
  g_auto(V8Bytes) header = v8_bytes_at(heap, table, MAGLEV_HEADER_BYTES);
  header.at = heap->layout->version->safepoint_count;
  uint64_t count = v8_bytes_fixed(&header, sizeof(uint32_t));
  uint32_t format = v8_bytes_fixed(&header, sizeof(uint32_t));
  bool is_maglev = v8_code_is_maglev(heap, code);
  unsigned rest_width = is_maglev + (format >> 1 & 7);
  unsigned pc_width = format >> 4 & 7;
  unsigned index_width = format >> 7 & 7;
  Point best = NO_POINT;
  if (!(format & 1) || pc_width == 0)
    return best;
  g_auto(V8Bytes) entries = v8_bytes_at(heap, table + (is_maglev ? MAGLEV_HEADER_BYTES : header.at),
                                        count * (2 * pc_width + index_width + rest_width));
  for (; v8_bytes_left(&entries); entries.at += rest_width) {
    uint32_t pc = v8_bytes_fixed(&entries, pc_width);
    int64_t index = (int64_t)v8_bytes_fixed(&entries, index_width) - 1;
    uint32_t trampoline = v8_bytes_fixed(&entries, pc_width) - 1; // where a frame returns to once deoptimised
    consider(&best, index, trampoline == pc_offset ? trampoline : pc, pc_offset);
  }
  return best;
}

// The exits are at the end of the code, in the order of their entries.
static int64_t entry_with_exit(const V8Heap *heap, const V8Code *code, int64_t exit_offset) {
  int64_t low = 0;
  int64_t high = MAX_ENTRIES;
  while (low < high) {
    int64_t middle = (low + high) / 2;
    int32_t offset = v8_smi(entry_field(heap, code, middle, ENTRY_EXIT));
    if (offset > 0 && offset == exit_offset)
      return middle;
    if (offset > 0 && offset < exit_offset)
      low = middle + 1;
    else
      high = middle;
  }
  return -1;
}

// A check is a conditional jump (0f 8x, and a distance) to an exit. Code without calls has only these.
static void consider_checks(const V8Heap *heap, const V8Code *code, uint64_t pc_offset, Point *best) {
  uint64_t from = pc_offset - MIN(pc_offset, SEARCHED_BYTES);
  uint64_t to = MIN(pc_offset + SEARCHED_BYTES, code->instructions.size);
  g_auto(V8Bytes) bytes = v8_bytes_at(heap, code->instructions.address + from, to - from);
  for (size_t at = 0; at + JUMP_BYTES <= bytes.size; at++) {
    if (bytes.data[at] != 0x0f || (bytes.data[at + 1] & 0xf0) != 0x80)
      continue;
    int32_t distance;
    memcpy(&distance, bytes.data + at + 2, sizeof distance);
    consider(best, entry_with_exit(heap, code, (int64_t)(from + at + JUMP_BYTES) + distance), from + at, pc_offset);
  }
}

typedef struct {
  unsigned opcode;
  uint64_t operands[MAX_OPERANDS];
} Operation;

// A translation is a list of operations, and may repeat runs of them from the same place in an earlier one.
typedef struct {
  const V8Version *version;
  unsigned opcode_count; // the last one repeats, and so do those beyond it, which hold their own count
  V8Bytes own, earlier;  // two places in the same bytes
  uint64_t repeats;
} Translation;

static int64_t signed_operand(uint64_t operand) {
  return operand & 1 ? -(int64_t)(operand >> 1) : (int64_t)(operand >> 1);
}

static Operation read_operation(const Translation *translation, V8Bytes *bytes) {
  Operation operation = {.opcode = v8_bytes_fixed(bytes, 1) >> translation->version->translation.is_plain};
  if (operation.opcode >= translation->opcode_count)
    return (Operation){translation->opcode_count - 1, {operation.opcode - translation->opcode_count}};
  for (int i = 0; i < translation->version->translation.operand_counts[operation.opcode] - '0'; i++)
    operation.operands[i] = v8_bytes_varint(bytes);
  return operation;
}

static Operation next_operation(Translation *translation) {
  Operation earlier = read_operation(translation, &translation->earlier);
  if (translation->repeats == 0) {
    Operation own = read_operation(translation, &translation->own);
    if (own.opcode != translation->opcode_count - 1 || translation->version->translation.is_plain)
      return own;
    translation->repeats = own.operands[0];
  }
  translation->repeats--;
  return earlier;
}

// Returns how many JavaScript frames the translation has.
static int64_t begin(const V8Version *version, const V8Bytes *bytes, uint32_t start, Translation *translation) {
  *translation = (Translation){.version = version,
                               .opcode_count = strlen(version->translation.operand_counts),
                               .own = {bytes->data, bytes->size, start}};
  Operation first = read_operation(translation, &translation->own);
  if (start >= bytes->size || first.opcode - version->translation.begin > 1)
    return 0;
  if (version->translation.is_plain)
    return signed_operand(first.operands[1]);
  translation->earlier = (V8Bytes){bytes->data, start, start - first.operands[0]};
  read_operation(translation, &translation->earlier);
  return signed_operand(first.operands[2]);
}

static bool positions_at(const V8Heap *heap, const V8Code *code, Point point, V8Positions *positions) {
  if (point.index < 0)
    return false;
  g_auto(V8Bytes) bytes = v8_bytes_of(heap, v8_element(heap, code->data, TRANSLATIONS));
  const V8Version *version = heap->layout->version;
  Translation translation;
  uint32_t start = v8_smi(entry_field(heap, code, point.index, ENTRY_TRANSLATION));
  int64_t frames = begin(version, &bytes, start, &translation);
  positions->count = 0;
  for (int step = 0; frames > 0 && positions->count < V8_MAX_INLINED && step < MAX_OPERATIONS; step++) {
    Operation operation = next_operation(&translation);
    if (operation.opcode < version->translation.interpreted)
      continue;
    frames -= operation.opcode < version->translation.continuation + CONTINUATION_OPCODES;
    if (operation.opcode >= version->translation.continuation)
      continue;
    // They come outermost first.
    memmove(positions->calls + 1, positions->calls, positions->count++ * sizeof positions->calls[0]);
    V8Value shared = v8_code_inlined(heap, code, signed_operand(operation.operands[1]));
    positions->calls[0].shared = shared;
    positions->calls[0].position =
        v8_position_in_bytecode(heap, v8_bytecode_of(heap, shared), signed_operand(operation.operands[0]));
  }
  return frames == 0 && positions->count > 0;
}

bool v8_deopt_at_call(const V8Heap *heap, const V8Code *code, uint64_t pc_offset, V8Positions *positions) {
  Point point = nearest_call(heap, code, pc_offset);
  return point.distance == 0 && positions_at(heap, code, point, positions);
}

bool v8_deopt_near(const V8Heap *heap, const V8Code *code, uint64_t pc_offset, V8Positions *positions) {
  Point point = nearest_call(heap, code, pc_offset);
  consider_checks(heap, code, pc_offset, &point);
  return positions_at(heap, code, point, positions);
}
