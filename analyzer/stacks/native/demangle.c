#include "stacks/native/demangle.h"

#include "stacks/native/guard.h"

#include <glib.h>
#include <libiberty/demangle.h>
#include <string.h>

// Back references let a short symbol stand for a name of any length.
enum { MAX_NAME_LENGTH = 1024 };

static const char *const clone_marks[] = {"part",       "cold",   "isra",    "constprop", "lto_priv",
                                          "localalias", "llvm",   "__uniq",  "__part",    "specialized",
                                          "resolver",   "resume", "destroy", "actor",     NULL};

// Legacy Rust symbols spell `::` as two dots.
static void strip_clone_marks(char *symbol) {
  for (char *dot; (dot = strrchr(symbol, '.')) && dot != symbol && dot[-1] != '.'; *dot = '\0')
    if (dot[1 + strspn(dot + 1, "0123456789")] && !g_strv_contains(clone_marks, dot + 1))
      return;
}

static const char *closing_parenthesis(const char *at) {
  for (int depth = 0; *at; at++) {
    depth += (*at == '(') - (*at == ')');
    if (!depth)
      return at;
  }
  return NULL;
}

// The demangler keeps the parameters of the function around a lambda, those of the lambda, and ABI tags.
static char *strip_inner_parameters(const char *name) {
  GString *text = g_string_new(NULL);
  for (const char *at = name; *at; at++) {
    const char *end = NULL;
    if (g_str_has_prefix(at, "[abi:"))
      end = strchr(at, ']');
    bool follows_name = at > name && (g_ascii_isalnum(at[-1]) || strchr("_>])", at[-1]));
    if (*at == '(' && follows_name && !g_str_has_suffix(text->str, "operator")) {
      end = closing_parenthesis(at);
      if (end && g_str_has_prefix(end, ") const::"))
        end += strlen(" const");
      if (end && !g_str_has_prefix(end + 1, "::") && end[1] != '#')
        end = NULL;
    }
    if (end)
      at = end;
    else
      g_string_append_c(text, *at);
  }
  return g_string_free(text, false);
}

typedef struct {
  const char *symbol;
  char name[MAX_NAME_LENGTH + 1];
  size_t length;
} Demangling;

static void take_text(const char *text, size_t length, void *context) {
  Demangling *demangling = context;
  size_t room = MAX_NAME_LENGTH - demangling->length;
  memcpy(demangling->name + demangling->length, text, MIN(length, room));
  demangling->length += MIN(length, room);
  if (length > room)
    guard_leave();
}

// A legacy Rust symbol is valid C++ too, so Rust goes first.
static void run_demanglers(void *context) {
  Demangling *demangling = context;
  if (rust_demangle_callback(demangling->symbol, DMGL_NO_OPTS, take_text, demangling))
    return;
  demangling->length = 0;
  if (!cplus_demangle_v3_callback(demangling->symbol, DMGL_ANSI, take_text, demangling))
    demangling->length = 0;
}

char *demangle(const char *symbol) {
  g_autofree char *bare = g_strndup(symbol, strcspn(symbol, "@"));
  strip_clone_marks(bare);
  Demangling demangling = {.symbol = bare};
  guard_run(run_demanglers, &demangling);
  demangling.name[demangling.length] = '\0';
  return demangling.length ? strip_inner_parameters(demangling.name) : g_steal_pointer(&bare);
}
