// The words that the formats of the gate's verdict share. A `char *` result is the caller's to free, and each of its
// lines has passed through terminal_safe.
#pragma once

#include <stdio.h>

#include "model/gate_verdict.h"
#include "reports/wording.h"

// Appends one line, which no terminal and no CI runner will take for a command.
void append_line(GString *text, const char *format, ...) G_GNUC_PRINTF(2, 3);
void write_indented(FILE *out, const char *first_indent, const char *indent, const char *lines);

char *verdict_headline(const Verdict *verdict);              // "loopspy check: passed"
char *limit_text(const Verdict *verdict, LimitId id);        // "--max-block 100 ms"
const char *limit_state(const Verdict *verdict, LimitId id); // "broken", "not judged", "no worse" or "kept"
char *limit_measure(const Verdict *verdict, LimitId id);     // "the longest block is 212 ms"
char *command_failure(const Verdict *verdict);               // "The command exited with status 1."; NULL if it did not

// "--max-block 100 ms: a block of 212 ms, in node server.js"
char *breach_headline(const Verdict *verdict, const Breach *breach);
// Lines on the cause, the culprit and the advice.
char *breach_details(const Verdict *verdict, const Breach *breach);
// Lines on how to accept it.
char *breach_remedy(const Verdict *verdict, const Breach *breach);
// The code to point at, or NULL.
const Frame *breach_frame(const Breach *breach);

// An allow rule as loopspy.json has it, without its reason unless `reason` is given.
char *rule_text(const AllowRule *rule, const char *reason);

// Lines on what was judged, what was left out and what each allow rule did.
char *verdict_account(const Verdict *verdict);
