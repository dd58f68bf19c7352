#include "stacks/native/dwarf_index.h"

#include "stacks/native/binary.h"

#include <dwarf.h>

typedef struct {
  Span span;
  Dwarf_Off die;
} Range;

struct DwarfIndex {
  Dwarf *dwarf;
  GArray *units;         // of Range: from .debug_aranges, which clang leaves out, then from the units read so far
  Dwarf_Off next_unit;   // the first that has not been read
  GHashTable *functions; // a unit's offset -> GArray of Range
};

// The linker leaves the ranges of code that it has dropped at 0 or 1, where they would cover the code that it kept.
static void add_range(GArray *ranges, Span span, Dwarf_Off die) {
  if (span.address > 1 && span.address + span.size > span.address)
    g_array_append_vals(ranges, &(Range){span, die}, 1);
}

static int add_ranges_of(Dwarf_Die *die, void *ranges) {
  Dwarf_Addr base;
  Dwarf_Addr start;
  Dwarf_Addr end;
  for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
    add_range(ranges, (Span){start, end - start}, dwarf_dieoffset(die));
  return DWARF_CB_OK;
}

static bool find_among(const DwarfIndex *index, const GArray *ranges, guint first, uint64_t address, Dwarf_Die *die) {
  for (guint i = first; i < ranges->len; i++) {
    const Range *range = &g_array_index(ranges, Range, i);
    if (span_holds(range->span, address))
      return dwarf_offdie(index->dwarf, range->die, die) != NULL;
  }
  return false;
}

DwarfIndex *dwarf_index_new(Dwarf *dwarf) {
  DwarfIndex *index = g_new(DwarfIndex, 1);
  *index = (DwarfIndex){dwarf, g_array_new(false, false, sizeof(Range)),
                        .functions = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref)};
  Dwarf_Aranges *table;
  size_t count;
  if (dwarf_getaranges(dwarf, &table, &count))
    return index;
  for (size_t i = 0; i < count; i++) {
    Range range;
    if (!dwarf_getarangeinfo(dwarf_onearange(table, i), &range.span.address, &range.span.size, &range.die))
      add_range(index->units, range.span, range.die);
  }
  return index;
}

void dwarf_index_free(DwarfIndex *index) {
  g_array_unref(index->units);
  g_hash_table_unref(index->functions);
  g_free(index);
}

static bool read_next_unit(DwarfIndex *index) {
  Dwarf_Off start = index->next_unit;
  Dwarf_Off next;
  size_t header_size;
  if (dwarf_nextcu(index->dwarf, start, &next, &header_size, NULL, NULL, NULL) || next <= start)
    return false;
  index->next_unit = next;
  Dwarf_Die unit;
  if (dwarf_offdie(index->dwarf, start + header_size, &unit))
    add_ranges_of(&unit, index->units);
  return true;
}

bool dwarf_index_find_unit(DwarfIndex *index, uint64_t address, Dwarf_Die *unit) {
  for (guint first = 0; !find_among(index, index->units, first, address, unit);) {
    first = index->units->len;
    if (!read_next_unit(index))
      return false;
  }
  return true;
}

bool dwarf_index_find_function(DwarfIndex *index, Dwarf_Die *unit, uint64_t address, Dwarf_Die *function) {
  void *key = (void *)dwarf_dieoffset(unit);
  GArray *functions = g_hash_table_lookup(index->functions, key);
  if (!functions) {
    functions = g_array_new(false, false, sizeof(Range));
    g_hash_table_insert(index->functions, key, functions);
    dwarf_getfuncs(unit, add_ranges_of, functions, 0);
  }
  return find_among(index, functions, 0, address, function);
}
