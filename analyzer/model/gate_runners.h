// Tells a test runner's own work, such as loading and compiling tests, from the tests and the code under test.
#pragma once

#include "recording/stack.h"

// A runner that starts a timer for each test and hook thereby shows where they begin. A process that shows both
// kinds, as when node:test runs with Jest's mocks, has the last.
typedef enum { RUNNER_NONE, RUNNER_TIMED, RUNNER_UNTIMED } Runner;

// The runner that a process's name, or a stack, shows.
Runner runner_named(const char *process);
Runner runner_in(const Stack *stack);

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
