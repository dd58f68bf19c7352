// The gate's verdict in each of its formats. The caller checks the stream for errors.
#pragma once

#include <stdio.h>

#include "model/gate_verdict.h"

void verdict_write_text(const Verdict *verdict, FILE *out);
void verdict_write_junit(const Verdict *verdict, FILE *out);
void verdict_write_sarif(const Verdict *verdict, FILE *out);

// For GitHub Actions: workflow commands for the log, and Markdown for the step summary.
void verdict_write_annotations(const Verdict *verdict, FILE *out);
void verdict_write_step_summary(const Verdict *verdict, FILE *out);
