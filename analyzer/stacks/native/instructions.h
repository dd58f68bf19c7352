// Where each instruction of a function sends the thread. Only the naming thread may call it.
#pragma once

#include "stacks/native/binary.h"

typedef enum {
  GOES_ON,
  GOES_AND_RETURNS, // a call
  GOES_EITHER_WAY,
  GOES_TO_TARGET,
  GOES_ANYWHERE, // by a register or a table
  GOES_OUT,      // of the function
  GOES_NOWHERE,
} Course;

typedef struct {
  Span span;
  uint64_t target; // or, for a call or jump through a fixed word, that word's address; 0 when not known
  Course course;
  bool is_padding;
  bool is_jumped_to; // from its own function
} Instruction;

// The instruction that holds the address, which lives as long as the binary; NULL when it cannot be decoded. Unless it
// is the last of its function, the next follows it in memory. After the last comes one of size 0.
const Instruction *instruction_at(Binary *binary, uint64_t address);
