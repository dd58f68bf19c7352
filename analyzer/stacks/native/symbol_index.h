// The functions of one symbol table by address, in 16 bytes each. Their names stay in the file.
#pragma once

#include "stacks/native/binary.h"

typedef struct SymbolIndex SymbolIndex;

// The binary must outlive it.
SymbolIndex *symbol_index_new(const Binary *binary, SymbolTable table);
void symbol_index_free(SymbolIndex *index);

// The symbol, still mangled, that covers the address; NULL when none does. A symbol without a size counts only where
// the unwind table says that the function starts there. `function_offset` is that start or 0, and is set when it is 0.
char *symbol_index_find(const SymbolIndex *index, uint64_t address, uint64_t *function_offset);
