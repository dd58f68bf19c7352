#include "model/gate_runners.h"

#include <string.h>

typedef enum {
  PART_NONE,
  PART_TEST_CALL, // calls a test's function
  PART_HOOK,      // the runtime calls the runner in the middle of a test
  PART_TRANSFORM, // compiles a module on its way in, which it does only under test
  PART_LOADER,
  PART_RUNNER,
  PART_COMPILER, // a program may use one itself; a deep stack may be cut before it reaches the transform
} Part;

// The first row that matches holds. `file` is a part of the path, and `function` the end of the name.
static const struct {
  const char *file;
  const char *function;
  Part part;
  Runner runner;
} PARTS[] = {
    {"/node_modules/mocha/lib/runnable.js", "callFn", PART_TEST_CALL, RUNNER_TIMED},
    {"/node_modules/mocha/lib/runnable.js", "callFnAsync", PART_TEST_CALL, RUNNER_TIMED},
    {"/node_modules/jest-circus/", "callAsyncCircusFn", PART_TEST_CALL, RUNNER_TIMED},
    {"/node_modules/@vitest/runner/", "runWithTimeout", PART_TEST_CALL, RUNNER_TIMED},
    {"/node_modules/ava/lib/test.js", "callFn", PART_TEST_CALL, RUNNER_UNTIMED},
    {"node:internal/test_runner/test", "run", PART_TEST_CALL, RUNNER_UNTIMED},
    {"/asyncio/events.py", "_run", PART_TEST_CALL, RUNNER_NONE},

    {"node:internal/async_hooks", NULL, PART_HOOK, RUNNER_NONE},
    {"node:internal/promise_hooks", NULL, PART_HOOK, RUNNER_NONE},

    {"/node_modules/@jest/transform/", NULL, PART_TRANSFORM, RUNNER_TIMED},
    {"/node_modules/@babel/register/", "compile", PART_TRANSFORM, RUNNER_NONE},
    {"/node_modules/ts-node/", "compile", PART_TRANSFORM, RUNNER_NONE},
    {"/_pytest/assertion/rewrite.py", "_rewrite_test", PART_TRANSFORM, RUNNER_UNTIMED},

    {"/node_modules/jest-runtime/", NULL, PART_LOADER, RUNNER_TIMED},
    {"/node_modules/vite-node/", NULL, PART_LOADER, RUNNER_NONE},
    {"node:internal/modules/", NULL, PART_LOADER, RUNNER_NONE},
    {"importlib._bootstrap", NULL, PART_LOADER, RUNNER_NONE},

    {"/node_modules/jest-worker/", NULL, PART_RUNNER, RUNNER_NONE},
    {"/node_modules/ava/", NULL, PART_RUNNER, RUNNER_UNTIMED},
    {"/node_modules/jest", NULL, PART_RUNNER, RUNNER_TIMED},
    {"/node_modules/@jest/", NULL, PART_RUNNER, RUNNER_TIMED},
    {"/node_modules/mocha/", NULL, PART_RUNNER, RUNNER_TIMED},
    {"/node_modules/vitest/", NULL, PART_RUNNER, RUNNER_TIMED},
    {"/node_modules/@vitest/", NULL, PART_RUNNER, RUNNER_TIMED},
    {"/node_modules/tinypool/", NULL, PART_RUNNER, RUNNER_NONE},
    {"node:internal/test_runner/", NULL, PART_RUNNER, RUNNER_UNTIMED},
    {"/_pytest/", NULL, PART_RUNNER, RUNNER_UNTIMED},

    {"/node_modules/@babel/", NULL, PART_COMPILER, RUNNER_NONE},
    {"/node_modules/vite/", NULL, PART_COMPILER, RUNNER_NONE},
    {"/node_modules/typescript/", NULL, PART_COMPILER, RUNNER_NONE},
};

// G_N_ELEMENTS(PARTS) when there is none.
static size_t row_of(const Frame *frame) {
  size_t row = frame->file && frame->origin != ORIGIN_USER ? 0 : G_N_ELEMENTS(PARTS);
  while (row < G_N_ELEMENTS(PARTS) &&
         !(strstr(frame->file, PARTS[row].file) &&
           (!PARTS[row].function || (frame->function && g_str_has_suffix(frame->function, PARTS[row].function)))))
    row++;
  return row;
}

Runner runner_named(const char *process) {
  if (!process || !g_regex_match_simple("^node(js)? _?(ava|jest|mocha|vitest)(\\.[cm]?js)?$", process, G_REGEX_RAW, 0))
    return RUNNER_NONE;
  return strstr(process, "ava") ? RUNNER_UNTIMED : RUNNER_TIMED;
}

bool runner_uses_workers(const char *process) {
  return process && g_regex_match_simple("^node(js)? (ava|vitest)(\\.[cm]?js)?$", process, G_REGEX_RAW, 0);
}

bool stack_handles_message(const Stack *stack) {
  for (uint32_t i = 0; stack && i < stack->depth; i++)
    if (!g_strcmp0(stack->frames[i]->file, "node:internal/per_context/messageport"))
      return true;
  return false;
}

Runner runner_in(const Stack *stack) {
  Runner runner = RUNNER_NONE;
  for (uint32_t i = 0; stack && i < stack->depth; i++) {
    size_t row = row_of(stack->frames[i]);
    if (row < G_N_ELEMENTS(PARTS))
      runner = MAX(runner, PARTS[row].runner);
  }
  return runner;
}

// For a test that has awaited, and so no longer has its call on the stack.
static bool is_in_test_file(const Frame *frame) {
  static GRegex *pattern;
  if (!pattern)
    pattern = g_regex_new("([./_-](test|spec)\\.\\w+|/(tests?|__tests__)/[^/]+)$", G_REGEX_RAW, 0, NULL);
  return frame->file && g_regex_match(pattern, frame->file, 0, NULL);
}

// From the inside out: the user's code takes the work, and a loader takes it back, until the call of a test.
Errand runner_errand(const Stack *stack) {
  const Frame *user = NULL;
  bool is_runners = false, is_transform = false, is_hook = false, is_called = false;
  for (uint32_t i = 0; stack && i < stack->depth && !is_called; i++) {
    const Frame *frame = stack->frames[i];
    size_t row = row_of(frame);
    Part part = row < G_N_ELEMENTS(PARTS) ? PARTS[row].part : PART_NONE;
    is_called = part == PART_TEST_CALL;
    is_hook |= part == PART_HOOK;
    is_transform |= part == PART_TRANSFORM && !user;
    if (frame->origin == ORIGIN_USER && frame->language != LANGUAGE_NATIVE) {
      user = frame;
      is_runners = false;
    } else if (part == PART_LOADER || (!user && (part == PART_RUNNER || part == PART_COMPILER))) {
      is_runners = true;
    }
  }
  // pytest runs each test in a loop, or a turn of the loop, of its own.
  bool is_test = user && !is_runners && user->language == LANGUAGE_JAVASCRIPT && (is_called || is_in_test_file(user));
  return (Errand){is_runners || is_transform, is_runners && !is_hook, is_test && is_called, is_test ? user : NULL};
}
