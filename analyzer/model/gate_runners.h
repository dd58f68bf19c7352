// Tells a test runner's own work, such as loading and compiling tests, from the tests and the code under test.
#pragma once

#include "recording/stack.h"

// Whether the name or the stack shows that a process runs tests.
bool runner_is_named(const char *process);
bool runner_is_in(const Stack *stack);

// Whether the process is of a runner that runs tests in worker threads, or can.
bool runner_uses_workers(const char *process);
// As a worker does that the code under test has moved its work to.
bool stack_handles_message(const Stack *stack);

// What a stack of a process that runs tests is doing.
typedef struct {
  bool is_runners;   // the runner's own work
  bool is_between;   // two tests, and so ends one
  bool is_called;    // by the runner, so a new callback is a new test
  const Frame *test; // the function of a test's file that it is under, if that shows
} Errand;

Errand runner_errand(const Stack *stack);
