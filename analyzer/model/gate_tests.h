// Jest, Vitest and node:test run test after test in one iteration. This finds their borders in a block's samples.
#pragma once

#include "model/gate_matcher.h"
#include "model/gate_remainder.h"

// Returns the index after the last sample of the test that starts at `first`.
uint32_t tests_find_end(Matcher *matcher, Runner runner, const Remainder *whole, uint32_t first);
