// Asks about the host's memory without the risk of a fault, and without the loader's lock.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { PAGE_BYTES = 4096 };

typedef struct {
  uintptr_t start;
  uintptr_t size;
} Extent;

static inline bool extent_holds(Extent extent, uintptr_t address) {
  return address - extent.start < extent.size;
}

// Makes a system call for each page.
bool probe_is_readable(const void *address, size_t size);

// For a pointer that the program gives the kernel, which would refuse a bad one with EFAULT. Remembers the last few
// answers, as a loop passes the same memory each time.
bool probe_argument(const void *address, size_t size);

// The loaded file that holds the address, and the code in that file. Both are empty when there is none.
Extent probe_module(uintptr_t address);
Extent probe_code(uintptr_t address);
