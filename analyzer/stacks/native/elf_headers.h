// Reads what an ELF file's headers say, and nothing of its bulk.
#pragma once

#include "stacks/native/binary.h"

// Fills in the binary from its fd. Returns false unless it is an ELF file for this processor.
bool elf_headers_read(Binary *binary);

// The text of a build id, interned.
const char *build_id_text(const uint8_t *bytes, size_t size);
