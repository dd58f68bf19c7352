// Finds the compilation unit and the function at an address, reading no more of the DWARF than that takes.
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>

typedef struct DwarfIndex DwarfIndex;

DwarfIndex *dwarf_index_new(Dwarf *dwarf);
void dwarf_index_free(DwarfIndex *index);

bool dwarf_index_find_unit(DwarfIndex *index, uint64_t address, Dwarf_Die *unit);
bool dwarf_index_find_function(DwarfIndex *index, Dwarf_Die *unit, uint64_t address, Dwarf_Die *function);
