#include "stacks/native/dwarf_names.h"

#include "stacks/native/demangle.h"

#include <dwarf.h>
#include <glib.h>
#include <stdbool.h>

// References in a damaged file can go round in a circle.
enum { MAX_REFERENCES = 8, MAX_SCOPES = 64 };

static char *demangled_name(Dwarf_Die *function) {
  Dwarf_Attribute attribute;
  bool has_symbol = dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute) ||
                    dwarf_attr_integrate(function, DW_AT_MIPS_linkage_name, &attribute);
  const char *symbol = has_symbol ? dwarf_formstring(&attribute) : NULL;
  return symbol ? demangle(symbol) : NULL;
}

// Only the first declaration stands inside its class and namespace.
static Dwarf_Die declaration_of(Dwarf_Die die) {
  Dwarf_Attribute attribute;
  Dwarf_Die referred;
  for (int i = 0; i < MAX_REFERENCES; i++) {
    bool refers =
        dwarf_attr(&die, DW_AT_abstract_origin, &attribute) || dwarf_attr(&die, DW_AT_specification, &attribute);
    if (!refers || !dwarf_formref_die(&attribute, &referred))
      break;
    die = referred;
  }
  return die;
}

// An entry knows no parent, but lies between its ancestor and that one's next sibling.
static bool step_towards(Dwarf_Die *scope, Dwarf_Off goal) {
  if (dwarf_child(scope, scope))
    return false;
  for (Dwarf_Die next; !dwarf_siblingof(scope, &next) && dwarf_dieoffset(&next) <= goal;)
    *scope = next;
  return dwarf_dieoffset(scope) < goal;
}

static const char *scope_name(Dwarf_Die *scope) {
  const char *name = dwarf_diename(scope);
  int tag = dwarf_tag(scope);
  if (name || tag == DW_TAG_lexical_block)
    return name;
  return tag == DW_TAG_namespace ? "(anonymous namespace)" : "{lambda}";
}

static char *qualified_name(Dwarf_Die *function, int depth_left);

// A function around the declaration may be defined outside its own namespace, so it replaces what came before it.
static void append_scope(GString *path, Dwarf_Die *scope, int depth_left) {
  g_autofree char *function = dwarf_tag(scope) == DW_TAG_subprogram ? qualified_name(scope, depth_left - 1) : NULL;
  if (function)
    g_string_truncate(path, 0);
  const char *name = function ? function : scope_name(scope);
  if (name)
    g_string_append_printf(path, "%s::", name);
}

// gcc gives lambdas and functions without linkage no mangled name.
static char *qualified_name(Dwarf_Die *function, int depth_left) {
  char *demangled = demangled_name(function);
  const char *name = dwarf_diename(function);
  if (demangled || !name || !depth_left)
    return demangled;
  GString *path = g_string_new(NULL);
  Dwarf_Die declaration = declaration_of(*function);
  Dwarf_Die scope;
  if (dwarf_diecu(&declaration, &scope, NULL, NULL))
    for (int i = 0; i < MAX_SCOPES && step_towards(&scope, dwarf_dieoffset(&declaration)); i++)
      append_scope(path, &scope, depth_left);
  return g_string_free(g_string_append(path, name), false);
}

char *dwarf_function_name(Dwarf_Die *function) {
  enum { MAX_NESTED_FUNCTIONS = 4 };
  return qualified_name(function, MAX_NESTED_FUNCTIONS);
}
