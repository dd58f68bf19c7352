#include "stacks/native/address_space.h"

#include "stacks/native/symbol_table.h"

#include <string.h>

// Memory that is no file's has no cheap check, and a library seldom takes its place.
enum { ANONYMOUS_TRUST_US = G_USEC_PER_SEC };

struct AddressSpace {
  Process *process;
  GMutex lock; // guards the rest; never held while symbols or debug information are read
  Maps maps;
  int64_t read_us;   // the last attempt to read the maps
  uint64_t stray_pc; // the last that was in no code: a coroutine's stack ends in the same one every time
  char *program;
  GHashTable *modules; // start of its region -> Module; those that have been opened
};

AddressSpace *address_space_new(Process *process) {
  AddressSpace *space = g_new0(AddressSpace, 1);
  space->process = process;
  g_mutex_init(&space->lock);
  space->modules = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)module_unref);
  return space;
}

void address_space_free(AddressSpace *space) {
  g_hash_table_unref(space->modules);
  maps_clear(&space->maps);
  g_free(space->program);
  g_mutex_clear(&space->lock);
  g_free(space);
}

static gboolean is_gone(void *start, void *module, void *context) {
  AddressSpace *space = context;
  const Region *region = maps_find(&space->maps, (uint64_t)start);
  return !region || !module_matches(module, space->process, region);
}

// Keeps what it knew when the process has gone, even half way through the reading.
static void read_maps(AddressSpace *space) {
  space->read_us = g_get_monotonic_time();
  char *text = process_read_maps(space->process);
  if (!text)
    return;
  maps_clear(&space->maps);
  space->maps = maps_parse(text);
  g_hash_table_foreach_remove(space->modules, is_gone, space);
  // A deploy can move the executable aside.
  char *program = process_read_link(space->process, "exe");
  if (program) {
    path_strip_deleted(program);
    g_free(space->program);
    space->program = program;
  }
}

static bool is_module(const Region *region) {
  if (!region || !region->executable || !region->path)
    return false;
  return region->inode ? region->image_start || !region->deleted : !strcmp(region->path, "[vdso]");
}

static Module *module_of(AddressSpace *space, const Region *region) {
  void *start = (void *)region->span.address;
  Module *module = g_hash_table_lookup(space->modules, start);
  if (!module) {
    module = module_open(space->process, region, space->program);
    g_hash_table_insert(space->modules, start, module);
  }
  return module;
}

// The executable, or else the libraries, as new references.
static GPtrArray *open_modules(AddressSpace *space, bool of_program) {
  GPtrArray *modules = g_ptr_array_new_with_free_func((GDestroyNotify)module_unref);
  g_mutex_lock(&space->lock);
  if (!space->maps.regions)
    read_maps(space);
  for (guint i = 0; space->maps.regions && i < space->maps.regions->len; i++) {
    const Region *region = &g_array_index(space->maps.regions, Region, i);
    if (is_module(region) && region->image_start && !g_strcmp0(region->path, space->program) == of_program)
      g_ptr_array_add(modules, module_ref(module_of(space, region)));
  }
  g_mutex_unlock(&space->lock);
  return modules;
}

void address_space_learn(AddressSpace *space) {
  g_mutex_lock(&space->lock);
  read_maps(space);
  g_mutex_unlock(&space->lock);
  g_ptr_array_unref(open_modules(space, true));
}

bool address_space_find_mapping(AddressSpace *space, uint64_t address, Mapping *mapping) {
  g_mutex_lock(&space->lock);
  if (!maps_find(&space->maps, address))
    read_maps(space);
  const Region *region = maps_find(&space->maps, address);
  if (region)
    *mapping = (Mapping){region->span, region->file_offset, region->executable,
                         g_intern_string(region->inode ? region->path : NULL)};
  g_mutex_unlock(&space->lock);
  return region != NULL;
}

static bool find_symbol_among(AddressSpace *space, bool of_program, const char *name, SymbolScope scope, Span *symbol) {
  g_autoptr(GPtrArray) modules = open_modules(space, of_program);
  for (guint i = 0; i < modules->len; i++) {
    const Module *module = modules->pdata[i];
    Span found;
    if (module->binary && symbol_table_find(module->binary, name, scope, &found)) {
      *symbol = (Span){found.address + module->bias, found.size};
      return true;
    }
  }
  return false;
}

bool address_space_find_symbol(AddressSpace *space, const char *name, SymbolScope scope, Span *symbol) {
  return find_symbol_among(space, true, name, scope, symbol) || find_symbol_among(space, false, name, scope, symbol);
}

static bool is_current(AddressSpace *space, uint64_t pc, int64_t since_us) {
  if (space->read_us >= since_us)
    return true;
  const Region *region = maps_find(&space->maps, pc);
  if (!is_module(region))
    return ((region && region->executable) || pc == space->stray_pc) && since_us - space->read_us < ANONYMOUS_TRUST_US;
  const Module *module = module_of(space, region);
  return module->binary && module_is_in_place(module, space->process);
}

Code address_space_find_code(AddressSpace *space, uint64_t pc, int64_t since_us) {
  g_mutex_lock(&space->lock);
  if (!is_current(space, pc, since_us))
    read_maps(space);
  const Region *region = maps_find(&space->maps, pc);
  Code code = {0};
  if (is_module(region))
    code.module = module_ref(module_of(space, region));
  else
    code.generated = region && region->executable;
  if (!code.module && !code.generated)
    space->stray_pc = pc;
  g_mutex_unlock(&space->lock);
  return code;
}
