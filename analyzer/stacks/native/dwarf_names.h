// The name of a function that DWARF describes, spelt as its symbol would be once demangled.
#pragma once

#include <elfutils/libdw.h>

// Takes a subprogram or an inlined call. NULL when it has no name.
char *dwarf_function_name(Dwarf_Die *function);
