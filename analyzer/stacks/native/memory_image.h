// A binary put together from a process's memory, for the vdso and for a library that is deleted or out of reach.
// It has the build id, the unwind tables and the exported symbols.
#pragma once

#include "stacks/native/binary.h"
#include "stacks/native/maps.h"
#include "stacks/native/process.h"

// NULL when the region belongs to no ELF image.
Binary *memory_image_open(Process *process, const Region *region);
