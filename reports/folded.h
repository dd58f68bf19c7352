// Folded stacks, for flame graph tools: one line a stack, from the process inward, with its blocked microseconds.
#pragma once

#include <stdio.h>

#include "model/report.h"

void folded_write(const Report *report, FILE *out);
