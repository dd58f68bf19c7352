#include "stacks/v8/operation.h"

#include "stacks/v8/names.h"
#include "stacks/v8/patterns.h"

typedef struct {
  FramePattern frame;
  const char *name; // NULL: the function's own
  Cause cause;
  bool runs_modules; // a dependency's code under it is part of it
} Operation;

static const char REGEXP[] = "regular expression";

static const Operation operations[] = {
    {{BUILTIN, "JSON.parse"}, .name = "JSON.parse"},
    {{BUILTIN, "JSON.stringify"}, .name = "JSON.stringify"},
    {{BUILTIN, "Atomics.wait"}, .name = "Atomics.wait", .cause = CAUSE_LOCK},
    {{BUILTIN, "sort"}, .name = "sort"},
    {{BUILTIN, "toSorted"}, .name = "sort"},
    {{BUILTIN, V8_WASM}, .name = "WebAssembly"},
    {{BUILTIN, V8_REGEXP}, .name = REGEXP},
    {{BUILTIN, "RegExp.*"}, .name = REGEXP},
    {{BUILTIN, "match"}, .name = REGEXP},
    {{BUILTIN, "matchAll"}, .name = REGEXP},
    {{BUILTIN, "search"}, .name = REGEXP},
    {{BUILTIN, "?Symbol.match*"}, .name = REGEXP},
    {{BUILTIN, "?Symbol.replace?"}, .name = REGEXP},
    {{BUILTIN, "?Symbol.search?"}, .name = REGEXP},
    {{BUILTIN, "?Symbol.split?"}, .name = REGEXP},
    {{NATIVE, "Builtins_RegExp*"}, .name = REGEXP},
    {{NATIVE, "v8::internal::RegExp*"}, .name = REGEXP},
    {{NATIVE, "v8::internal::Irregexp*"}, .name = REGEXP},

    {{"node:internal/modules/*", "require"}, .name = "require", .runs_modules = true},
    {{"node:internal/modules/cjs/*", "*"}, .name = "require", .runs_modules = true},
    {{"node:internal/modules/esm/*", "*"}, .name = "import", .runs_modules = true},
    {{"node:vm", "runIn*"}, .name = "vm", .runs_modules = true},
    {{"node:child_process", "*Sync"}, .cause = CAUSE_CHILD_PROCESS},
    {{"node:zlib", "syncBufferWrapper"}, .name = "zlib"},
    {{"node:zlib", "*Sync"}, .name = "zlib"},
    {{"node:internal/console/*", "error"}, .name = "console.error"},
    {{"node:internal/console/*", "warn"}, .name = "console.warn"},
    {{"node:internal/console/*", "*"}, .name = "console.log"},
    {{"node:internal/util/inspect", "inspect"}, .name = "util.inspect"},
    {{"node:internal/crypto/hash", "*"}, .name = "crypto hash"},
    {{"node:internal/crypto/cipher", "*"}, .name = "crypto cipher"},
    {{"node:internal/crypto/sig", "*"}, .name = "crypto signature"},
    {{"node:internal/crypto/diffiehellman", "*"}, .name = "crypto key exchange"},
    {{"node:internal/crypto/random", "randomBytes"}, .name = "randomBytes"},
    {{"node:v8", "serialize"}, .name = "v8.serialize"},
    {{"node:v8", "deserialize"}, .name = "v8.deserialize"},
    {{"node:v8", "writeHeapSnapshot"}, .name = "v8.writeHeapSnapshot"},
    {{"node:*", "structuredClone"}, .name = "structuredClone"},
    {{NATIVE, "node::worker::*StructuredClone*"}, .name = "structuredClone"},
    {{NATIVE, "node::worker::MessagePort::PostMessage*"}, .name = "postMessage"},
    {{NATIVE, "node::sqlite::*"}, .name = "node:sqlite"},
    {{"node:internal/fs/sync_write_stream", "*"}, .name = "writeSync"},
    {{"node:*", "*Sync"}, .name = NULL},
};

static const Operation *find_operation(const Frame *frame) {
  for (size_t i = 0; i < G_N_ELEMENTS(operations); i++)
    if (frame_matches(frame, &operations[i].frame))
      return &operations[i];
  return NULL;
}

// The index of the innermost JavaScript frame whose origin is at least this near the user, or the depth.
static uint32_t innermost(const Stack *stack, Origin origin) {
  uint32_t i = 0;
  while (i < stack->depth && (stack->frames[i]->language != LANGUAGE_JAVASCRIPT || stack->frames[i]->origin > origin))
    i++;
  return i;
}

// The outermost match is the one that the program called: execSync, and not the spawnSync under it. One that has called
// back into a dependency, as sort does, is not what takes the time.
void v8_describe_operation(const Stack *stack, Description *description) {
  uint32_t program = innermost(stack, ORIGIN_DEPENDENCY);
  uint32_t user = innermost(stack, ORIGIN_USER);
  for (uint32_t i = user < stack->depth ? user : program; i-- > 0;) {
    const Operation *operation = find_operation(stack->frames[i]);
    if (!operation || (i > program && !operation->runs_modules))
      continue;
    if (!description->operation)
      description->operation = operation->name ? operation->name : g_intern_string(frame_bare_name(stack->frames[i]));
    if (description->cause == CAUSE_UNKNOWN)
      description->cause = operation->cause;
  }
}
