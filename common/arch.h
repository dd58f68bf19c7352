// Everything that knows the processor, apart from the runtimes' own frame layouts.
#pragma once

#ifndef __x86_64__
#error "loopspy runs on x86-64 only; a port starts in this file"
#endif

// DWARF register numbers.
enum {
  REGISTER_FP = 6,
  REGISTER_SP = 7,
  REGISTER_R9 = 9,
  REGISTER_R12 = 12,
  REGISTER_R13 = 13,
  REGISTER_PC = 16,
  REGISTER_COUNT
};

// Bytes below sp that a leaf function may use.
enum { RED_ZONE_SIZE = 128 };
