#include "stacks/cpython/operations.h"

#include "stacks/cpython/paths.h"

#include <string.h>

// The first row whose pattern matches counts. A "*" at the end of `operation` stands for the function's own name.
typedef struct {
  const char *pattern;
  const char *operation; // NULL for a call that is too slight to name
  Cause cause;
} Rule;

static const char regular_expression[] = "regular expression";

// A function of the standard library that has no row is named by its module.
static const Rule python_rules[] = {
    {.pattern = "re.*", .operation = regular_expression},
    {.pattern = "sre_*", .operation = regular_expression},
    {.pattern = "importlib.<module>", .operation = "import"},
    {.pattern = "importlib.*_and_load*", .operation = "import"},
    {.pattern = "importlib._handle_fromlist", .operation = "import"},
    {.pattern = "importlib._gcd_import", .operation = "import"},
    {.pattern = "importlib.import_module", .operation = "import"},
    {.pattern = "logging.*", .operation = "logging"},
    {.pattern = "subprocess.__init__", .operation = "subprocess.Popen"},
    {.pattern = "subprocess.__exit__", .operation = "Popen.wait"},
    {.pattern = "subprocess.wait", .operation = "Popen.wait"},
    {.pattern = "subprocess.communicate", .operation = "Popen.communicate"},
    {.pattern = "threading.__enter__", .operation = "Lock.acquire"},
    {.pattern = "threading.acquire", .operation = "Semaphore.acquire"},
    {.pattern = "threading.join", .operation = "Thread.join"},
    {.pattern = "threading.start", .operation = "Thread.start"},
    {.pattern = "queue.*", .operation = "Queue.*"},
    {.pattern = "concurrent.futures.result", .operation = "Future.result"},
    {.pattern = "concurrent.futures.result_iterator", .operation = "Executor.map"},
    {.pattern = "concurrent.futures.__exit__", .operation = "Executor.shutdown"},
    {.pattern = "concurrent.futures.*.shutdown", .operation = "Executor.shutdown"},
    {.pattern = "codecs.*"},
    {.pattern = "encodings.*"},
    {.pattern = "enum.*"},
    {.pattern = "abc.*"},
    {.pattern = "typing.*"},
};

// A C function of the standard library that has no row is too slight to name.
static const Rule c_rules[] = {
    {.pattern = "time.sleep", .operation = "time.*"},
    {.pattern = "builtins.print", .operation = "*"},
    {.pattern = "builtins.input", .operation = "*"},
    {.pattern = "builtins.sorted", .operation = "*"},
    {.pattern = "builtins.compile", .operation = "*"},
    {.pattern = "builtins.__import__", .operation = "import"},
    {.pattern = "list.sort", .operation = "list.*"},
    {.pattern = "gc.collect", .operation = "gc.*"},
    {.pattern = "re.Pattern.*", .operation = regular_expression},
    {.pattern = "_thread.*ock.acquire*", .operation = "Lock.acquire"},
    {.pattern = "_thread.*ock.__enter__", .operation = "Lock.acquire"},
    {.pattern = "_queue.SimpleQueue.get", .operation = "Queue.*"},
    {.pattern = "*io.open", .operation = "*"},
    {.pattern = "_io.BytesIO.*"},
    {.pattern = "_io.StringIO.*"},
    {.pattern = "_io.*.__enter__"},
    {.pattern = "_io.*.__exit__", .operation = "file.close"},
    {.pattern = "_io.*", .operation = "file.*"},
    {.pattern = "posix.system", .operation = "os.*", .cause = CAUSE_CHILD_PROCESS},
    {.pattern = "posix.wait*", .operation = "os.*", .cause = CAUSE_CHILD_PROCESS},
    {.pattern = "posix.*", .operation = "os.*"},
    {.pattern = "fcntl.*", .operation = "fcntl.*"},
    {.pattern = "select.*", .operation = "select.*"},
    {.pattern = "*socket.*", .operation = "socket.*"},
    {.pattern = "*SSLContext.*", .operation = "SSLContext.*"},
    {.pattern = "_hashlib.HASH*", .operation = "hashlib"},
    {.pattern = "_hashlib.openssl_*", .operation = "hashlib"},
    {.pattern = "_blake2.*", .operation = "hashlib"},
    {.pattern = "_hashlib.*", .operation = "hashlib.*"},
    {.pattern = "_pickle.*", .operation = "pickle.*"},
    {.pattern = "marshal.*", .operation = "marshal.*"},
    {.pattern = "zlib.*", .operation = "zlib.*"},
    {.pattern = "_bz2.*", .operation = "bz2.*"},
    {.pattern = "_lzma.*", .operation = "lzma.*"},
    {.pattern = "*sqlite3.*", .operation = "sqlite3.*"},
    {.pattern = "_csv.*", .operation = "csv.*"},
    {.pattern = "math.factorial", .operation = "math.*"},
};

static const char *const passing_modules[] = {"asyncio", "contextlib", "functools"};

static const char *join(const char *start, size_t length, const char *end) {
  g_autofree char *whole = g_strdup_printf("%.*s%s", (int)length, start, end);
  return g_intern_string(whole);
}

// Returns false when no row matches.
static bool apply(const Rule *rules, size_t count, const char *name, Description *description) {
  for (const Rule *rule = rules; rule < rules + count; rule++) {
    if (!g_pattern_match_simple(rule->pattern, name))
      continue;
    description->operation = rule->operation;
    description->cause = rule->cause;
    if (rule->operation && g_str_has_suffix(rule->operation, "*"))
      description->operation = join(rule->operation, strlen(rule->operation) - 1, strrchr(name, '.') + 1);
    return true;
  }
  return false;
}

void describe_python_call(const Frame *callee, Description *description) {
  g_autofree char *module = callee->file ? python_module(callee->file) : NULL;
  if (!module)
    return;
  g_autofree char *name = python_public_name(callee->file, callee->function);
  if (python_is_standard(callee->file) && apply(python_rules, G_N_ELEMENTS(python_rules), name, description))
    return;
  bool is_public = callee->function[0] != '_' && callee->function[0] != '<';
  description->operation = g_intern_string(is_public ? name : module);
}

void describe_c_call(const char *name, bool is_installed, Description *description) {
  if (is_installed)
    description->operation = name;
  else
    apply(c_rules, G_N_ELEMENTS(c_rules), name, description);
}

static bool is_in_standard_module(const Frame *frame, const char *wanted) {
  g_autofree char *module = frame->file && python_is_standard(frame->file) ? python_module(frame->file) : NULL;
  return module && g_str_has_prefix(module, wanted) && strcspn(module, ".") == strlen(wanted);
}

bool frame_passes_call_on(const Frame *frame) {
  for (size_t i = 0; i < G_N_ELEMENTS(passing_modules); i++)
    if (is_in_standard_module(frame, passing_modules[i]))
      return true;
  return false;
}

bool frame_runs_child(const Frame *frame) {
  return is_in_standard_module(frame, "subprocess");
}
