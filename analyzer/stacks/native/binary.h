// One ELF file, shared by every process that maps it. It is read with pread, so its pages never become resident and
// a truncation is only a failed read. An address is an ELF address throughout.
#pragma once

#include "stacks/target.h"

#include <elf.h>
#include <sys/stat.h>

enum { MAX_BUILD_ID_SIZE = 64 };

// Where a symbol table lies in the file.
typedef struct {
  uint64_t offset;
  uint64_t count;
  uint64_t names_offset;
  uint64_t names_size;
} SymbolTable;

// What other modules learn of a binary, and keep with it. Each kind is guarded by the module that writes it.
typedef enum { NOTES_UNWINDING, NOTES_LOOKUPS, NOTES_NAMES, NOTES_INSTRUCTIONS, NOTES_KIND_COUNT } NotesKind;
typedef struct {
  void *data;
  GDestroyNotify destroy;
} Notes;

// Constant once open, but for the notes.
typedef struct {
  int fd;
  struct stat status;
  GArray *segments;     // of Elf64_Phdr, the loaded ones
  const char *build_id; // hex, interned; NULL when it has none
  uint8_t build_id_bytes[MAX_BUILD_ID_SIZE];
  Span build_id_span;
  uint64_t build_id_offset; // in the file
  uint64_t unwind_header;   // the address of .eh_frame_hdr, or 0
  Span dynamic;             // in the file
  uint64_t relocated_by;    // what the loader has added to the dynamic section, in a copy from memory
  SymbolTable symbols;      // .symtab
  GArray *stubs;            // of Span: the procedure linkage tables
  char *debug_link;
  uint32_t debug_link_crc;
  bool has_debug_info;
  uint64_t inflated_size; // of its compressed debug sections

  Notes notes[NOTES_KIND_COUNT];
  char *key;
  unsigned references;
} Binary;

// Takes the fd, or -1. Returns NULL unless it is an ELF file for this processor.
Binary *binary_open(int fd);
// As binary_open, but the same file gives the same Binary.
Binary *binary_open_shared(int fd);

// For copies from memory, which have no file to be known by. binary_share takes the reference and returns one.
Binary *binary_find_shared(const char *key);
Binary *binary_share(Binary *binary, const char *key);

// Accepts NULL. The shared binaries that were last in use stay open, for the next process.
void binary_unref(Binary *binary);

// Whether the file may hold another build than when it was opened. Without a build id, to touch it is enough.
bool binary_is_rewritten(const Binary *binary);

// Where the bytes at an address lie in the file, and how many of the segment follow. The size is 0 when none do.
Span binary_locate(const Binary *binary, uint64_t address);
bool binary_read(const Binary *binary, uint64_t address, void *buffer, size_t size);
// Whether the address is in a procedure linkage table.
bool binary_is_stub(const Binary *binary, uint64_t address);
