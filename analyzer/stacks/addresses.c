#include "stacks/addresses.h"

#include "stacks/native/demangle.h"
#include "stacks/native/merge.h"
#include "stacks/native/symbol_table.h"
#include "stacks/native/target_parts.h"

static Module *module_at(Target *target, uint64_t address) {
  return address_space_find_code(target_address_space(target), address, g_get_monotonic_time()).module;
}

const Frame *address_function(Target *target, uint64_t address) {
  Module *module = module_at(target, address);
  if (!module)
    return NULL;
  NativeFrame place = {.module = module, .address = address - module->bias, .function_offset = address - module->bias};
  g_autoptr(GArray) places = g_array_new(false, false, sizeof place);
  g_autoptr(GArray) runtime_frames = g_array_new(false, false, sizeof(RuntimeFrame));
  g_array_append_val(places, place);
  const Stack *stack = merge_stacks(&(Walk){.frames = places}, runtime_frames, target_process(target));
  const Frame *function = stack->depth ? stack->frames[stack->depth - 1] : NULL; // the others are inlined into it
  stack_unref(stack);
  module_unref(module);
  return function;
}

typedef struct {
  uint64_t address;
  uint32_t name_offset;
} ObjectSearch;

static bool look_further(const Elf64_Sym *symbol, void *context) {
  ObjectSearch *search = context;
  if (ELF64_ST_TYPE(symbol->st_info) == STT_OBJECT &&
      span_holds((Span){symbol->st_value, symbol->st_size}, search->address))
    search->name_offset = symbol->st_name;
  return !search->name_offset;
}

static char *exported_object(const Binary *binary, uint64_t address) {
  SymbolTable table = symbol_table_exported(binary);
  ObjectSearch search = {.address = address};
  symbol_table_visit(binary, &table, look_further, &search);
  g_autofree char *symbol = search.name_offset ? symbol_table_name(binary, &table, search.name_offset) : NULL;
  return symbol ? demangle(symbol) : NULL;
}

char *address_object(Target *target, uint64_t address, uint64_t code_address) {
  Module *module = module_at(target, code_address);
  if (!module)
    return NULL;
  char *name = module->binary ? exported_object(module->binary, address - module->bias) : NULL;
  module_unref(module);
  return name;
}
