#include "stacks/v8/sites.h"

#include <string.h>

#include "stacks/v8/function.h"
#include "stacks/v8/positions.h"

enum { MAX_SITES = 1 << 15 };

// The collector gives addresses to new objects. These fields show that the objects are still the same ones.
typedef struct {
  V8Value name, script;
  V8Code code;
} Witness;

typedef struct {
  V8Site site; // first, as the key
  Witness witness;
  GArray *frames;
} Entry;

struct V8Sites {
  V8Scripts *scripts;
  GHashTable *entries;
};

static guint site_hash(const void *key) {
  const V8Site *site = key;
  return (guint)(site->shared * 31 + site->place);
}

static gboolean site_equal(const void *left_key, const void *right_key) {
  const V8Site *left = left_key;
  const V8Site *right = right_key;
  return left->kind == right->kind && left->shared == right->shared && left->bytecode == right->bytecode &&
         left->place == right->place;
}

static void entry_free(void *data) {
  Entry *entry = data;
  g_array_unref(entry->frames);
  g_free(entry);
}

V8Sites *v8_sites_new(void) {
  V8Sites *sites = g_new0(V8Sites, 1);
  sites->scripts = v8_scripts_new();
  sites->entries = g_hash_table_new_full(site_hash, site_equal, entry_free, NULL);
  return sites;
}

void v8_sites_free(V8Sites *sites) {
  v8_scripts_free(sites->scripts);
  g_hash_table_unref(sites->entries);
  g_free(sites);
}

static Witness read_witness(const V8Heap *heap, V8Value shared, V8Value code) {
  Witness witness = {.name = v8_field(heap, shared, heap->layout->version->shared.name),
                     .script = v8_field(heap, shared, heap->layout->version->shared.script)};
  if (code)
    v8_code_read(heap, code, &witness.code);
  return witness;
}

static bool is_current(const V8Heap *heap, const Entry *entry) {
  Witness now = read_witness(heap, entry->site.shared, entry->witness.code.object);
  return memcmp(&now, &entry->witness, sizeof now) == 0;
}

static bool find_positions(const V8Heap *heap, const V8Site *site, V8Code *code, V8Positions *positions) {
  *positions = (V8Positions){1, {{site->shared, V8_NO_POSITION}}};
  if (site->kind == V8_SITE_FUNCTION)
    return true;
  if (site->kind == V8_SITE_BYTECODE) {
    V8Value bytecode = v8_as(heap, site->bytecode, heap->layout->type.bytecode);
    positions->calls[0].position = v8_position_in_bytecode(heap, bytecode, (int64_t)site->place);
    // A debugger runs a copy of the bytecode, which shares its positions.
    int table = heap->layout->version->bytecode.positions;
    return bytecode && v8_field(heap, bytecode, table) == v8_field(heap, v8_bytecode_of(heap, site->shared), table);
  }
  if (!v8_code_find(heap, site->place, code) || !v8_code_belongs_to(heap, code, site->shared))
    return false;
  *positions = v8_positions_in_code(heap, code, site->shared, site->place, site->kind == V8_SITE_RETURN);
  return true;
}

static Entry *entry_new(V8Sites *sites, const V8Heap *heap, const V8Site *site) {
  V8Code code = {0};
  V8Positions positions;
  if (!find_positions(heap, site, &code, &positions))
    return NULL;
  g_autoptr(GArray) frames = g_array_sized_new(false, false, sizeof(RuntimeFrame), positions.count);
  g_array_set_clear_func(frames, v8_frame_clear);
  for (unsigned i = 0; i < positions.count; i++) {
    if (!positions.calls[i].shared)
      return NULL;
    RuntimeFrame frame =
        v8_function_frame(sites->scripts, heap, positions.calls[i].shared, positions.calls[i].position);
    frame.frame.inlined = i + 1 < positions.count;
    if (frame.frame.function)
      g_array_append_val(frames, frame);
  }
  Entry entry = {*site, read_witness(heap, site->shared, code.object), g_steal_pointer(&frames)};
  // Fingerprints and the places of names come from the source, so the next sample has to try again.
  if (!v8_script_is_readable(heap, v8_script_of(heap, site->shared)))
    entry.witness = (Witness){0};
  return g_memdup2(&entry, sizeof entry);
}

const GArray *v8_sites_get(V8Sites *sites, const V8Heap *heap, const V8Site *site) {
  Entry *entry = g_hash_table_lookup(sites->entries, site);
  if (entry && is_current(heap, entry))
    return entry->frames;
  // Entries refer to scripts, so the two go together.
  if (g_hash_table_size(sites->entries) == MAX_SITES || v8_scripts_are_full(sites->scripts)) {
    g_hash_table_remove_all(sites->entries);
    v8_scripts_make_room(sites->scripts);
  }
  entry = entry_new(sites, heap, site);
  // A function that has been compiled since the sample has its bytecode behind an object that is newer than the cache.
  if (!entry && site->kind == V8_SITE_BYTECODE && v8_as(heap, site->bytecode, heap->layout->type.bytecode) &&
      capture_renew(heap->capture))
    entry = entry_new(sites, heap, site);
  if (!entry)
    return NULL;
  g_hash_table_add(sites->entries, entry);
  return entry->frames;
}
