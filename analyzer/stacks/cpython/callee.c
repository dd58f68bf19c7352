#include "stacks/cpython/callee.h"

#include "stacks/cpython/bytecode.h"
#include "stacks/script_names.h"

// The same in every version. Cython's functions start as PyCFunctionObject does.
enum { FUNCTION_DEFINITION = 16, FUNCTION_SELF = 24, FUNCTION_MODULE = 32 };
enum { DESCRIPTOR_TYPE = 16, DESCRIPTOR_DEFINITION = 40, DEFINITION_NAME = 0, DEFINITION_ENTRY = 8 };
enum { MAX_BYTECODE_SIZE = 1 << 18 };

Span callee_candidates(const Heap *heap, const ChainLink *link) {
  const Layout *layout = heap->interpreter->layout;
  uint64_t locals = (uint32_t)heap_int(heap, link->code + layout->code.local_count);
  if (layout->code.cell_names)
    locals += tuple_length(heap, heap_word(heap, link->code + layout->code.cell_names)) +
              tuple_length(heap, heap_word(heap, link->code + layout->code.free_names));
  uint64_t slots = (uint32_t)heap_int(heap, link->code + layout->code.stack_size);
  return (Span){link->address + layout->frame.locals + locals * WORD_SIZE, slots * WORD_SIZE};
}

static Span bytecode_span(const Heap *heap, uint64_t code) {
  const Layout *layout = heap->interpreter->layout;
  if (!layout->code.bytecode_object)
    return (Span){code + layout->code.size, 2 * heap_word(heap, code + OBJECT_LENGTH)};
  uint64_t bytes = heap_word(heap, code + layout->code.bytecode_object);
  return (Span){bytes + BYTES_DATA, object_is(heap, bytes, TYPE_BYTES) ? heap_word(heap, bytes + OBJECT_LENGTH) : 0};
}

static Flow current_flow(const Heap *heap, const ChainLink *link) {
  const Layout *layout = heap->interpreter->layout;
  Span span = bytecode_span(heap, link->code);
  if (link->index < 0 || (uint64_t)link->index >= span.size / 2)
    return FLOW_UNKNOWN;
  return layout->instructions[layout->instruction_of[heap_byte(heap, span.address + 2 * link->index)]].flow;
}

int32_t callee_slot(const Heap *heap, const ChainLink *link) {
  const Layout *layout = heap->interpreter->layout;
  Span span = bytecode_span(heap, link->code);
  if (span.size > MAX_BYTECODE_SIZE)
    return -1;
  g_autoptr(GByteArray) code = g_byte_array_set_size(g_byte_array_new(), span.size);
  if (!heap_read(heap, span.address, code->data, code->len))
    return -1;
  g_autoptr(GByteArray) handlers = NULL;
  if (layout->code.exception_table)
    handlers = bytes_read(heap, heap_word(heap, link->code + layout->code.exception_table), MAX_BYTECODE_SIZE);
  Bytecode bytecode = {layout, code, handlers, heap_int(heap, link->code + layout->code.stack_size)};
  return bytecode_called_slot(&bytecode, link->index);
}

static bool name_function(const char *owner, const char *name, CFunction *function) {
  if (!owner || !name)
    return false;
  g_autofree char *whole = g_strconcat(owner, ".", name, NULL);
  function->name = script_name_keep(whole);
  return true;
}

static bool is_c_function(const Heap *heap, uint64_t object) {
  if (object_is(heap, object, TYPE_C_FUNCTION) || object_is(heap, object, TYPE_C_METHOD))
    return true;
  g_autofree char *type = object_type_name(heap, object);
  return type && g_str_has_suffix(type, "cython_function_or_method");
}

bool c_function_read(const Heap *heap, uint64_t object, CFunction *function) {
  uint64_t definition;
  g_autofree char *owner = NULL;
  if (object_is(heap, object, TYPE_METHOD_DESCRIPTOR)) {
    definition = heap_word(heap, object + DESCRIPTOR_DEFINITION);
    owner = type_name(heap, heap_word(heap, object + DESCRIPTOR_TYPE));
  } else if (is_c_function(heap, object)) {
    definition = heap_word(heap, object + FUNCTION_DEFINITION);
    owner = string_read(heap, heap_word(heap, object + FUNCTION_MODULE));
    if (!owner)
      owner = object_type_name(heap, heap_word(heap, object + FUNCTION_SELF));
  } else {
    return false;
  }
  g_autofree char *name = heap_c_name(heap, heap_word(heap, definition + DEFINITION_NAME));
  function->entry = heap_word(heap, definition + DEFINITION_ENTRY);
  return name_function(owner, name, function);
}

// The slot holds the context manager, or up to 3.11 its bound __exit__.
static bool read_enter(const Heap *heap, uint64_t object, CFunction *function) {
  bool is_bound = object_is(heap, object, TYPE_C_FUNCTION) || object_is(heap, object, TYPE_C_METHOD);
  if (object_is(heap, object, TYPE_METHOD))
    return false;
  g_autofree char *type = object_type_name(heap, is_bound ? heap_word(heap, object + FUNCTION_SELF) : object);
  function->entry = 0;
  return name_function(type, "__enter__", function);
}

bool callee_read(const Heap *heap, const ChainLink *link, CFunction *function) {
  Flow flow = current_flow(heap, link);
  int32_t slot = flow_is_call(flow) ? callee_slot(heap, link) : -1;
  if (slot < 0)
    return false;
  uint64_t address = callee_candidates(heap, link).address + (uint64_t)slot * WORD_SIZE;
  uint64_t object = heap_reference(heap, address);
  if (flow == FLOW_WITH)
    return read_enter(heap, object, function);
  // Up to 3.12, an empty slot comes before what is not a method.
  return c_function_read(heap, object ? object : heap_reference(heap, address + WORD_SIZE), function);
}
