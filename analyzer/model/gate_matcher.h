// Remembers what each stack and call has matched, as a recording repeats a few of them many times.
#pragma once

#include "model/gate_rules.h"
#include "model/gate_runners.h"

typedef struct {
  Runner runner;
  Errand errand;
  bool is_blind;     // it has no frame outside the runtime
  RuleMatch rules[]; // rule_match_code of each
} Matches;

typedef struct Matcher Matcher;

// Borrows `rules`, an array of AllowRule.
Matcher *matcher_new(const GArray *rules);
void matcher_free(Matcher *matcher);

const Matches *matcher_match(Matcher *matcher, const Sample *sample);
