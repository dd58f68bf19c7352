// Tells a test runner's own work, such as loading and compiling tests, from the tests and the code under test.
#pragma once

#include "recording/stack.h"

// Whether the name or the stack shows that a process runs tests.
bool runner_is_named(const char *process);
bool runner_is_in(const Stack *stack);

// For a stack of a process that runs tests.
bool runner_is_at_work(const Stack *stack);
