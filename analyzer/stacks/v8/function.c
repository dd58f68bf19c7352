#include "stacks/v8/function.h"

#include <string.h>

#include "stacks/script_names.h"
#include "stacks/v8/names.h"
#include "stacks/v8/text.h"

// A ScopeInfo has two slots for each local, or a table and one slot for each of many, and then optional fields.
enum { SCOPE_LOCAL_COUNT = 24, MANY_LOCALS = 75 };
enum { HAS_CLASS_VARIABLE = 1 << 10, HAS_NAME = 3 << 12, HAS_INFERRED_NAME = 1 << 14 };
enum { NUMBER_AFTER_LENGTH = 12 }; // in a SharedFunctionInfo
enum { MAX_NAME_UNITS = 200, LEADING_UNITS = 120, FINGERPRINT_UNITS = 4096, FINGERPRINT_SIGNS = 400 };

typedef struct {
  char *name;
  int32_t start, end; // in the script; start is that of the parameters
} Declaration;

static Declaration read_scope(const V8Heap *heap, V8Value scope) {
  const V8Version *version = heap->layout->version;
  uint32_t flags = v8_field32(heap, scope, version->scope.flags);
  int64_t locals = v8_smi(v8_field(heap, scope, SCOPE_LOCAL_COUNT));
  int64_t slots = (locals < MANY_LOCALS ? locals : 1) + locals + !!(flags & HAS_CLASS_VARIABLE);
  int64_t at = version->scope.locals + slots * V8_WORD;
  Declaration declaration = {0};
  if (flags & HAS_NAME) {
    declaration.name = v8_text_dup(heap, v8_field(heap, scope, at), MAX_NAME_UNITS);
    at += 2L * V8_WORD;
  }
  if (flags & HAS_INFERRED_NAME) {
    if (!declaration.name)
      declaration.name = v8_text_dup(heap, v8_field(heap, scope, at), MAX_NAME_UNITS);
    at += V8_WORD;
  }
  if (version->scope.positions)
    at = version->scope.positions;
  declaration.start = v8_smi(v8_field(heap, scope, at));
  declaration.end = v8_smi(v8_field(heap, scope, at + V8_WORD));
  return declaration;
}

static Declaration read_declaration(const V8Heap *heap, V8Value shared) {
  V8Value name_or_scope = v8_field(heap, shared, heap->layout->version->shared.name);
  if (v8_type(heap, &name_or_scope) == heap->layout->type.scope)
    return read_scope(heap, name_or_scope);
  return (Declaration){v8_text_dup(heap, name_or_scope, MAX_NAME_UNITS), -1, -1};
}

// A builtin knows only its bare name and how many parameters it declares.
static const char *qualify_builtin(const char *name, unsigned parameters) {
  static const struct {
    const char *name;
    unsigned parameters;
    const char *qualified;
  } builtins[] = {
      {"parse", 2, "JSON.parse"},  {"stringify", 3, "JSON.stringify"}, {"parse", 1, "Date.parse"},
      {"wait", 4, "Atomics.wait"}, {"exec", 1, "RegExp.exec"},         {"test", 1, "RegExp.test"},
  };
  for (size_t i = 0; name && i < G_N_ELEMENTS(builtins); i++)
    if (builtins[i].parameters == parameters && g_str_equal(builtins[i].name, name))
      return builtins[i].qualified;
  return name;
}

// Source as ASCII, one byte for each unit, so that an index is a position. Empty when it cannot be read.
static char *read_source(const V8Heap *heap, V8Value script, int32_t from, int64_t to) {
  uint32_t count = from >= 0 && to > from ? MIN(to - from, FINGERPRINT_UNITS) : 0;
  gunichar2 units[FINGERPRINT_UNITS];
  char *text = g_malloc0(count + 1);
  if (v8_text_read(heap, v8_script_source(heap, script), from, count, units))
    for (uint32_t i = 0; i < count; i++)
      text[i] = (char)(units[i] > 0 && units[i] < 0x80 ? units[i] : '_');
  return text;
}

static const char *skip_comment(const char *text) {
  if (g_str_has_prefix(text, "//"))
    return strchrnul(text, '\n');
  const char *end = g_str_has_prefix(text, "/*") ? strstr(text + 2, "*/") : NULL;
  return end ? end + 2 : text;
}

// How far the line has come at a position, or 0 if that is far.
static int32_t count_leading(const V8Heap *heap, V8Value script, int32_t position) {
  gunichar2 units[LEADING_UNITS];
  int32_t count = MIN(position, LEADING_UNITS);
  if (count <= 0 || !v8_text_read(heap, v8_script_source(heap, script), position - count, count, units))
    return 0;
  int32_t leading = 0;
  while (leading < count && !v8_ends_line(units[count - 1 - leading]))
    leading++;
  return leading < LEADING_UNITS ? leading : 0;
}

// Hashes the start of the function without space and comments. What leads up to it on its line tells twins apart, as
// in app.get('/a', () => work()) and app.get('/b', () => work()).
static uint32_t fingerprint(const V8Heap *heap, V8Value object, const V8Script *script, const Declaration *function) {
  int32_t leading = script->file ? count_leading(heap, object, function->start) : 0;
  g_autofree char *text = read_source(heap, object, function->start - leading, function->end);
  g_autoptr(GString) signs = g_string_new(NULL);
  for (const char *at = text; *at && signs->len < FINGERPRINT_SIGNS;) {
    const char *after = skip_comment(at);
    if (after == at && !g_ascii_isspace(*after++))
      g_string_append_c(signs, *at);
    at = after;
  }
  return g_str_hash(signs->str);
}

static bool is_name_sign(char sign) {
  return g_ascii_isalnum(sign) || sign == '_' || sign == '$';
}

// The name stands shortly before the parameters, as in `function a(`, `a(` and `const a = async (`.
static int32_t find_name(const V8Heap *heap, V8Value script, const Declaration *function) {
  const char *dot = strrchr(function->name, '.');
  const char *name = dot && dot[1] ? dot + 1 : function->name;
  int32_t from = MAX(function->start, LEADING_UNITS) - LEADING_UNITS;
  g_autofree char *text = read_source(heap, script, from, function->start);
  size_t end = strlen(text);
  while (end > 0) {
    size_t start = end;
    while (start > 0 && is_name_sign(text[start - 1]))
      start--;
    if (end - start == strlen(name) && g_str_has_prefix(text + start, name))
      return from + (int32_t)start;
    if (start == 0 || strchr(";{}", text[start - 1]))
      break;
    end = start - 1;
  }
  return -1;
}

// A script or an ES module is its own function number 0. A CommonJS module is a function around all of its source.
static bool spans_script(const V8Heap *heap, V8Value shared, const V8Script *script, const Declaration *function) {
  return v8_field32(heap, shared, heap->layout->version->shared.length + NUMBER_AFTER_LENGTH) == 0 ||
         (function->start <= 0 && (uint32_t)function->end == script->length);
}

RuntimeFrame v8_builtin_frame(const char *name) {
  Frame frame = {.function = script_name_keep(name), .language = LANGUAGE_JAVASCRIPT, .origin = ORIGIN_RUNTIME};
  return (RuntimeFrame){.frame = frame};
}

RuntimeFrame v8_function_frame(V8Scripts *scripts, const V8Heap *heap, V8Value shared, int32_t position) {
  Declaration function = read_declaration(heap, shared);
  g_autofree char *name = function.name;
  V8Value object = v8_script_of(heap, shared);
  if (!object)
    return v8_builtin_frame(
        qualify_builtin(name, (uint16_t)v8_field32(heap, shared, heap->layout->version->shared.length)));
  V8Script *script = v8_scripts_get(scripts, heap, object);
  bool is_top_level = !name && spans_script(heap, shared, script, &function);
  const char *top_level = script->file ? V8_TOP_LEVEL : "eval";
  RuntimeFrame result = v8_builtin_frame(is_top_level ? top_level : name ? name : V8_ANONYMOUS);
  result.frame.file = script->file;
  result.frame.origin = script->origin;
  result.script = v8_script_ref(script);
  result.position = position < 0 ? function.start : position;
  if (!name && !is_top_level)
    result.frame.fingerprint = fingerprint(heap, object, script, &function);
  result.name_position = name && *name && v8_script_may_have_map(script) ? find_name(heap, object, &function) : -1;
  return result;
}

void v8_frame_clear(void *frame) {
  g_clear_pointer(&((RuntimeFrame *)frame)->script, v8_script_unref);
}
