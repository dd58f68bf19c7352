#include "stacks/cpython/code.h"

#include "stacks/cpython/lines.h"
#include "stacks/script_names.h"

#include <string.h>

enum { MAX_LINE_TABLE_SIZE = 1 << 20, MAX_HASHED_ITEMS = 16 };

static uint32_t mix(uint32_t hash, uint64_t value) {
  return (uint32_t)(((hash ^ value) * 0x9E3779B97F4A7C15ULL) >> 32);
}

static uint64_t hash_value(const Heap *heap, uint64_t object) {
  enum { FLOAT_VALUE = 16 };
  if (object_is(heap, object, TYPE_FLOAT))
    return heap_word(heap, object + FLOAT_VALUE);
  if (object_is(heap, object, TYPE_INT)) // before 3.11, a zero has no digit
    return heap_word(heap, object + OBJECT_LENGTH) ? (uint32_t)heap_int(heap, object + INT_DIGITS) : 0;
  g_autofree char *text = string_read(heap, object);
  return text ? g_str_hash(text) : 0;
}

// The names and constants that the code uses, which stay as they are when its lines move.
static uint32_t hash_body(const Heap *heap, uint64_t address) {
  const Layout *layout = heap->interpreter->layout;
  const unsigned fields[] = {layout->code.names, layout->code.local_names, layout->code.constants};
  uint64_t bytecode = layout->code.bytecode_object ? heap_word(heap, address + layout->code.bytecode_object) : address;
  uint32_t hash = mix(0, heap_word(heap, bytecode + OBJECT_LENGTH));
  for (size_t field = 0; field < G_N_ELEMENTS(fields); field++) {
    uint64_t tuple = heap_word(heap, address + fields[field]);
    uint64_t length = tuple_length(heap, tuple);
    for (uint64_t i = 0; i < MIN(length, MAX_HASHED_ITEMS); i++)
      hash = mix(hash, hash_value(heap, tuple_item(heap, tuple, i)));
  }
  return hash;
}

static bool takes_self(const Heap *heap, uint64_t address) {
  uint64_t locals = heap_word(heap, address + heap->interpreter->layout->code.local_names);
  return string_equals(heap, tuple_item(heap, locals, 0), "self");
}

// Tells apart the lambdas and comprehensions of a file, and its methods of one name. 3.10 does not say which class a
// method belongs to, so there its body stands in.
static uint32_t fingerprint(const Heap *heap, uint64_t address, const char *name) {
  unsigned field = heap->interpreter->layout->code.qualified_name;
  g_autofree char *qualified = field ? string_read(heap, heap_word(heap, address + field)) : NULL;
  uint32_t hash = qualified && strcmp(qualified, name) != 0 ? g_str_hash(qualified) : 0;
  bool is_anonymous = name[0] == '<' && strcmp(name, "<module>") != 0;
  return is_anonymous || (!field && takes_self(heap, address)) ? mix(hash, hash_body(heap, address)) : hash;
}

enum { CO_COROUTINE = 0x80 };

Code *code_read(const Heap *heap, uint64_t address) {
  const Layout *layout = heap->interpreter->layout;
  if (!object_is(heap, address, TYPE_CODE))
    return NULL;
  g_autofree char *name = string_read(heap, heap_word(heap, address + layout->code.name));
  g_autofree char *file = string_read(heap, heap_word(heap, address + layout->code.file));
  if (!name || !file)
    return NULL;
  Code code = {
      .name = script_name_keep(name),
      .file = script_name_keep(file),
      .fingerprint = fingerprint(heap, address, name),
      .is_coroutine = heap_int(heap, address + layout->code.flags) & CO_COROUTINE,
      .first_line = heap_int(heap, address + layout->code.first_line),
      .line_table = bytes_read(heap, heap_word(heap, address + layout->code.line_table), MAX_LINE_TABLE_SIZE),
  };
  return g_memdup2(&code, sizeof code);
}

void code_free(Code *code) {
  if (code && code->line_table)
    g_byte_array_unref(code->line_table);
  g_free(code);
}

uint32_t code_line(const Heap *heap, const Code *code, int64_t index) {
  if (!code->line_table)
    return 0;
  return line_of_instruction(heap->interpreter->layout, code->line_table, code->first_line, index);
}

bool code_is_shim(const Heap *heap, uint64_t address) {
  const Layout *layout = heap->interpreter->layout;
  return object_is(heap, address, TYPE_CODE) &&
         heap_word(heap, address + layout->code.name) == heap_word(heap, address + layout->code.file);
}
