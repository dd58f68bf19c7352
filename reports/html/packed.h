// The page's long lists of numbers, in a third of the room that JSON would take. data.js reads them.
//
// A number is written five bits at a time, lowest first, each as the character '?' + bits, plus 32 if more follow.
// None of those characters means anything to HTML.
#pragma once

#include <stdio.h>

#include "reports/outline.h"

void pack(GString *packed, uint64_t number);

// Writes each block, and adds its samples to the outline. Findings go by their index in `findings`.
void write_packed_blocks(const Report *report, const GPtrArray *findings, Outline *outline, FILE *out);
