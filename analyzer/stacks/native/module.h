// An executable mapping of a binary in one process.
#pragma once

#include "recording/stack.h"
#include "stacks/native/binary.h"
#include "stacks/native/maps.h"
#include "stacks/native/process.h"

// Counted, and constant once open.
typedef struct {
  Region region; // its path is interned
  const char *name;
  Binary *binary; // NULL when neither the file nor the memory could be read
  uint64_t bias;  // from an ELF address to the process's
  Origin origin;
  bool is_program;
} Module;

// Opens the very file that is mapped, or else copies it from memory. `program` is the executable's path, or NULL.
Module *module_open(Process *process, const Region *region, const char *program);
Module *module_ref(Module *module);
void module_unref(Module *module);

// Whether the region, from a later reading of the mappings, is still this module.
bool module_matches(const Module *module, Process *process, const Region *region);

// For a module with a binary. False when its file was rewritten, or when the library may have been unloaded and another
// may lie at its address. Takes microseconds.
bool module_is_in_place(const Module *module, Process *process);
