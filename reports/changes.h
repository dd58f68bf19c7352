// What `loopspy diff` prints.
#pragma once

#include <stdio.h>

#include "model/diff.h"

typedef struct {
  const FindingSet *before;
  const FindingSet *after;
  const GArray *changes; // of Change
} Comparison;

void changes_write_text(const Comparison *comparison, FILE *out);
void changes_write_json(const Comparison *comparison, FILE *out);
