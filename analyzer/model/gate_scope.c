#include "model/gate_scope.h"

#include "model/filter.h"

// Package managers, and tools that scripts run around their tests: "node npm-cli.js", "node yarn-4.1.0.cjs", "pnpm",
// "node c8", or the title that npm gives itself.
static bool is_tool(const char *name) {
  static GRegex *pattern;
  if (!pattern)
    pattern = g_regex_new("^(node(js)? )?(npm|npx|pnpm|pnpx|yarn|yarnpkg|corepack|c8|nyc|eslint|prettier|tsc)"
                          "(-cli|-[0-9][0-9a-z.-]*)?(\\.[cm]?js)?( |$)",
                          G_REGEX_RAW | G_REGEX_OPTIMIZE, 0, NULL);
  return name && g_regex_match(pattern, name, 0, NULL);
}

Omitted scope_of_process(const Scope *scope, int32_t pid, const char *name) {
  bool is_a_tool = is_tool(name);
  for (const char *const *pattern = scope->processes; pattern && *pattern; pattern++)
    // Whoever asks for "node" does not mean npm.
    if (process_matches(*pattern, pid, name) && !(is_a_tool && process_matches(*pattern, -1, "node")))
      return OMITTED_NOT;
  if (is_a_tool)
    return OMITTED_TOOL;
  return scope->processes ? OMITTED_PROCESS : OMITTED_NOT;
}

Omitted scope_of_block(const Scope *scope, int32_t pid, const char *process, Role role, Stage stage) {
  Omitted omitted = scope_of_process(scope, pid, process);
  if (omitted)
    return omitted;
  if (role != ROLE_MAIN && !(role == ROLE_WORKER && scope->include_workers))
    return OMITTED_WORKER;
  if (stage != STAGE_RUNNING && !scope->include_startup)
    return stage == STAGE_STARTUP ? OMITTED_STARTUP : OMITTED_SHUTDOWN;
  return OMITTED_NOT;
}

bool scope_has_loop(const Scope *scope, const Loop *loop) {
  return !scope_of_block(scope, loop->process->pid, loop->process->name, loop->role, STAGE_RUNNING);
}
