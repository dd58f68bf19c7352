// A watched process, seen from outside: its memory, its modules and its files. Every access is made with the
// process's own rights. Safe to call from any thread; a slow call on one thread does not hold up another.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct Target Target;

// Cheap, and succeeds even when the process cannot be read. One target stands for one program image: make a new one
// after an exec. Targets share what they learn of an ELF file.
Target *target_open(pid_t pid);
Target *target_ref(Target *target);
void target_unref(Target *target);
pid_t target_pid(const Target *target);

// Takes the process's user and group for the calling thread, where that is needed and allowed, so that root without
// CAP_SYS_PTRACE can open /proc files of, and stop, another user's process. Calls nest.
void target_assume_rights(Target *target);
void target_restore_rights(Target *target);

// All or nothing. On failure errno says why.
bool target_read(Target *target, uint64_t address, void *buffer, size_t size);

// Opens a regular file for reading as the process would, from its root and working directory. Returns -1 on failure.
int target_open_file(Target *target, const char *path);

// Both are Unix times, as a file's change time is, which no deploy can set back. The second is when a folder or a
// symbolic link on an absolute path was last seen to be put in its place, or 0.
int64_t target_start_us(const Target *target);
int64_t target_path_moved_us(Target *target, const char *path);
// Counts the start from when the program was loaded, by CLOCK_MONOTONIC: a shell may build for minutes and then exec.
// Call it before any other use.
void target_note_load(Target *target, uint64_t loaded_ns);

typedef struct {
  uint64_t address;
  uint64_t size;
} Span;

static inline bool span_holds(Span span, uint64_t address) {
  return address - span.address < span.size;
}

typedef enum { SYMBOLS_EXPORTED, SYMBOLS_ALL } SymbolScope;

// Finds a symbol by its mangled name, in the executable first. SYMBOLS_EXPORTED takes microseconds; SYMBOLS_ALL also
// scans full symbol tables.
bool target_find_symbol(Target *target, const char *name, SymbolScope scope, Span *symbol);

typedef struct {
  Span span;
  uint64_t file_offset;
  bool executable;
  const char *path; // interned; NULL when anonymous
} Mapping;

// Reads the mappings again when the address is in none that is known.
bool target_find_mapping(Target *target, uint64_t address, Mapping *mapping);
