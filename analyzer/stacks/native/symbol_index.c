#include "stacks/native/symbol_index.h"

#include "recording/order.h"
#include "stacks/native/symbol_table.h"

#include <string.h>

// Functions lie inside one another only in assembly, and aliases are few unless the linker has folded equal code.
enum { MAX_LOOK_BACK = 64, MAX_FUNCTIONS = 1 << 22 };

typedef struct {
  uint32_t start; // from the binary's base
  uint32_t size;
  uint32_t name_offset;
  bool is_local;
} Function;

struct SymbolIndex {
  const Binary *binary;
  SymbolTable table;
  uint64_t base;
  GArray *functions; // by start
};

static bool add_function(const Elf64_Sym *symbol, void *context) {
  SymbolIndex *index = context;
  int type = ELF64_ST_TYPE(symbol->st_info);
  uint64_t start = symbol->st_value - index->base;
  if ((type == STT_FUNC || type == STT_GNU_IFUNC) && start <= UINT32_MAX && symbol->st_size <= UINT32_MAX) {
    Function function = {start, symbol->st_size, symbol->st_name, ELF64_ST_BIND(symbol->st_info) == STB_LOCAL};
    g_array_append_val(index->functions, function);
  }
  return index->functions->len < MAX_FUNCTIONS;
}

static int compare_starts(const void *left, const void *right) {
  uint32_t left_start = ((const Function *)left)->start;
  uint32_t right_start = ((const Function *)right)->start;
  return ORDER(left_start, right_start);
}

SymbolIndex *symbol_index_new(const Binary *binary, SymbolTable table) {
  SymbolIndex *index = g_new(SymbolIndex, 1);
  *index = (SymbolIndex){binary, table, .functions = g_array_new(false, false, sizeof(Function))};
  if (binary->segments->len)
    index->base = g_array_index(binary->segments, Elf64_Phdr, 0).p_vaddr;
  symbol_table_visit(binary, &table, add_function, index);
  g_array_sort(index->functions, compare_starts);
  return index;
}

void symbol_index_free(SymbolIndex *index) {
  if (!index)
    return;
  g_array_unref(index->functions);
  g_free(index);
}

// Lower is more public: `nanosleep` before `__nanosleep`, and `open` before `open64`.
static uint64_t alias_rank(const char *name, bool is_local) {
  uint64_t underscores = strspn(name, "_");
  return underscores << 33 | (uint64_t)is_local << 32 | strcspn(name, "@");
}

char *symbol_index_find(const SymbolIndex *index, uint64_t address, uint64_t *function_offset) {
  const Function *functions = (const Function *)index->functions->data;
  guint after = 0;
  for (guint end = index->functions->len; after < end;) {
    guint middle = after + (end - after) / 2;
    if (index->base + functions[middle].start <= address)
      after = middle + 1;
    else
      end = middle;
  }
  const Function *best = NULL;
  char *best_name = NULL;
  for (guint i = after; i-- > 0 && after - i <= MAX_LOOK_BACK && (!best || functions[i].start == best->start);) {
    const Function *function = &functions[i];
    Span span = {index->base + function->start, function->size};
    if (span.size ? !span_holds(span, address) : !*function_offset || span.address != *function_offset)
      continue;
    g_autofree char *name = symbol_table_name(index->binary, &index->table, function->name_offset);
    if (name && (!best || alias_rank(name, function->is_local) <= alias_rank(best_name, best->is_local))) {
      best = function;
      g_free(best_name);
      best_name = g_steal_pointer(&name);
    }
  }
  if (best && !*function_offset)
    *function_offset = index->base + best->start;
  return best_name;
}
