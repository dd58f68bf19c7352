// What is mapped where in one process, kept up to date as cheaply as is safe. Safe to call from any thread.
#pragma once

#include "stacks/native/module.h"

typedef struct AddressSpace AddressSpace;

AddressSpace *address_space_new(Process *process);
void address_space_free(AddressSpace *space);

// Reads the mappings and opens the executable, so that both are known if the process goes.
void address_space_learn(AddressSpace *space);

// See target.h.
bool address_space_find_mapping(AddressSpace *space, uint64_t address, Mapping *mapping);
bool address_space_find_symbol(AddressSpace *space, const char *name, SymbolScope scope, Span *symbol);

typedef struct {
  Module *module; // a new reference, or NULL
  bool generated; // executable memory that is no file's
} Code;

// What lies at a pc now, or lay there when the process was last seen. The mappings are read again where they may be
// out of date, unless they were read after `since_us`, on the monotonic clock.
Code address_space_find_code(AddressSpace *space, uint64_t pc, int64_t since_us);
