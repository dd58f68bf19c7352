// CPython's tables from instructions to lines.
#pragma once

#include "stacks/cpython/layout.h"

#include <glib.h>

// The line of the instruction at `index`, or 0 when the table ends before it. An instruction that the compiler made
// up has the line of the one before it.
uint32_t line_of_instruction(const Layout *layout, const GByteArray *table, int32_t first_line, int64_t index);
