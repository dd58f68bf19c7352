#include "stacks/cpython/paths.h"

#include <string.h>

static const char frozen_prefix[] = "<frozen ";

static const char *after_last(const char *text, const char *part) {
  const char *found = g_strrstr(text, part);
  return found ? found + strlen(part) : NULL;
}

// The part of the path below site-packages.
static const char *in_packages(const char *file) {
  const char *rest = after_last(file, "/site-packages/");
  return rest ? rest : after_last(file, "/dist-packages/");
}

// The part of the path below lib/python3.N, lib64/python3.N or python3N.zip.
static const char *in_standard_library(const char *file) {
  static const struct {
    const char *before_minor, *after_minor;
  } folders[] = {{"/lib/python3.", "/"}, {"/lib64/python3.", "/"}, {"/python3", ".zip/"}};
  if (g_str_has_prefix(file, frozen_prefix))
    return file + strlen(frozen_prefix);
  for (size_t i = 0; i < G_N_ELEMENTS(folders); i++) {
    const char *minor = after_last(file, folders[i].before_minor);
    size_t digits = minor ? strspn(minor, "0123456789") : 0;
    if (digits && g_str_has_prefix(minor + digits, folders[i].after_minor))
      return minor + digits + strlen(folders[i].after_minor);
  }
  return NULL;
}

bool python_is_installed(const char *file) {
  return in_packages(file);
}

bool python_is_standard(const char *file) {
  return !in_packages(file) && in_standard_library(file);
}

Origin python_origin(const char *file, const char *root_file) {
  if (python_is_installed(file))
    return ORIGIN_DEPENDENCY;
  if (python_is_standard(file))
    return ORIGIN_RUNTIME;
  // "<string>" is the user's program under -c. Elsewhere it is generated, like a dataclass's __init__, and the line
  // that called it is the one to show.
  bool has_no_file = g_pattern_match_simple("<*>", file);
  return has_no_file && g_strcmp0(file, root_file) != 0 ? ORIGIN_RUNTIME : ORIGIN_USER;
}

char *python_module(const char *file) {
  const char *rest = in_packages(file) ? in_packages(file) : in_standard_library(file);
  if (!rest)
    return NULL;
  g_auto(GStrv) parts = g_strsplit_set(rest, "/.>", -1);
  GString *module = g_string_new(parts[0]);
  // The last part is the extension, or what follows the ">" of a frozen module.
  for (guint i = 1; !in_packages(file) && parts[0] && parts[i] && parts[i + 1] && parts[i][0] != '_'; i++)
    g_string_append_printf(module, ".%s", parts[i]);
  return g_string_free(module, false);
}

char *python_public_name(const char *file, const char *function) {
  g_autofree char *module = python_module(file);
  return module ? g_strconcat(module, ".", function, NULL) : g_strdup(function);
}
