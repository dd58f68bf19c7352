// Names an address that no stack holds. For the thread that names traces.
#pragma once

#include "recording/stack.h"
#include "stacks/target.h"

// The function that starts at the address. NULL when no file is known to be mapped there.
const Frame *address_function(Target *target, uint64_t address);

// The exported variable or vtable that covers the address, in the file that has code at `code_address`. Demangled, or
// NULL.
char *address_object(Target *target, uint64_t address, uint64_t code_address);
