// Reads a binary's symbol tables in pieces, keeping none of them. Safe to call from any thread.
#pragma once

#include "stacks/native/binary.h"

// The table that the dynamic section points to, which outlives stripping and is there in a copy from memory.
SymbolTable symbol_table_exported(const Binary *binary);

// Visits the symbols that the binary defines, until `visit` returns false.
void symbol_table_visit(const Binary *binary, const SymbolTable *table, bool (*visit)(const Elf64_Sym *, void *),
                        void *context);

// NULL when it cannot be read.
char *symbol_table_name(const Binary *binary, const SymbolTable *table, uint32_t name_offset);

// The function whose address a stub of the linkage table reads from this word, or NULL. The caller frees it.
char *symbol_table_import(const Binary *binary, uint64_t word_address);

// Finds a symbol by its mangled name, and remembers the answer.
bool symbol_table_find(Binary *binary, const char *name, SymbolScope scope, Span *symbol);
