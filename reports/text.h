// The report for a terminal.
#pragma once

#include <stdio.h>

#include "model/report.h"

void text_write(const Report *report, FILE *out);

// One finding in full: its time split, its whole stack and its longest blocks.
void text_write_finding(const Report *report, const Finding *finding, FILE *out);

// One line, with its "\n" and safe for a terminal, on a block that has ended or is still growing. `process` is the
// process's name, and `run` gives the threshold and the directory. The caller frees it.
char *text_announcement(const BlockRecord *block, const char *process, const RunRecord *run);
