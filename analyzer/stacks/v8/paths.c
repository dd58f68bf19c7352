#include "stacks/v8/paths.h"

#include <string.h>

static const char *after_authority(const char *url) {
  const char *slashes = strstr(url, "://");
  return slashes ? strchrnul(slashes + strlen("://"), '/') : strchr(url, ':') + 1;
}

// Webpack names a module webpack://NAMESPACE/./src/a.js, or webpack-internal:///(LAYER)/./src/a.js.
static const char *within_project(const char *path) {
  const char *root = strstr(path, "/./");
  return root ? root + strlen("/./") : path + (*path == '/');
}

char *v8_path_of_url(const char *url) {
  const char *scheme = g_uri_peek_scheme(url);
  if (!scheme || g_str_equal(scheme, "node") || g_str_equal(scheme, "wasm") || g_str_equal(scheme, "vm"))
    return g_strdup(url);
  if (g_str_equal(scheme, "data") || g_str_equal(scheme, "blob"))
    return g_strdup("[inline]");
  const char *start = after_authority(url);
  g_autofree char *path = g_strndup(start, strcspn(start, "?#"));
  char *unescaped = g_str_equal(scheme, "file") ? g_uri_unescape_string(path, NULL) : g_strdup(within_project(path));
  return unescaped ? unescaped : g_steal_pointer(&path);
}

char *v8_path_resolve(const char *base, const char *url) {
  if (g_uri_peek_scheme(url) || !g_path_is_absolute(base))
    return v8_path_of_url(url);
  g_autofree char *folder = g_path_get_dirname(base);
  g_autofree char *unescaped = g_uri_unescape_string(url, NULL);
  return g_canonicalize_filename(unescaped ? unescaped : url, folder);
}

Origin v8_path_origin(const char *path) {
  static const struct {
    const char *pattern;
    Origin origin;
  } origins[] = {
      {"node:*", ORIGIN_RUNTIME},
      {"wasm:*", ORIGIN_RUNTIME},      // the wrapper that calls a WebAssembly function
      {"[*]-wrapper", ORIGIN_RUNTIME}, // around `node -e` and standard input
      {"*/node_modules/*", ORIGIN_DEPENDENCY},
      {"node_modules/*", ORIGIN_DEPENDENCY},
      {"/usr/share/nodejs/*", ORIGIN_DEPENDENCY}, // Debian's packages
      {"/usr/lib/nodejs/*", ORIGIN_DEPENDENCY},
      {"/usr/lib/*-linux-gnu/nodejs/*", ORIGIN_DEPENDENCY},
      {"webpack/*", ORIGIN_DEPENDENCY},  // its module loader
      {"*/.pnp.*js", ORIGIN_DEPENDENCY}, // Yarn's
      {"*/.yarn/releases/*", ORIGIN_DEPENDENCY},
      {"*/node/corepack/*", ORIGIN_DEPENDENCY},
      {"evalmachine.<anonymous>", ORIGIN_DEPENDENCY}, // vm's names for code without a file
      {"vm:module(*)", ORIGIN_DEPENDENCY},
  };
  for (size_t i = 0; i < G_N_ELEMENTS(origins); i++)
    if (g_pattern_match_simple(origins[i].pattern, path))
      return origins[i].origin;
  return ORIGIN_USER;
}

bool v8_path_is_of_tests(const char *path) {
  static const char *const runners[] = {"jest",    "@jest/", "mocha/",  "vitest/", "@vitest/", "ava/",
                                        "jasmine", "tap/",   "@tapjs/", "tape/",   "uvu/",     "qunit/"};
  static const char *const tests[] = {".test.", ".spec.", "_test.", "-test.", "-spec."};
  const char *packages = g_strrstr(path, "node_modules/") ?: strstr(path, "/nodejs/");
  for (size_t i = 0; packages && i < G_N_ELEMENTS(runners); i++)
    if (g_str_has_prefix(strchr(packages + 1, '/') + 1, runners[i]))
      return true;
  const char *name = strrchr(path, '/') ?: path;
  for (size_t i = 0; !packages && i < G_N_ELEMENTS(tests); i++)
    if (strstr(name, tests[i]))
      return true;
  return g_str_has_prefix(path, "node:internal/test_runner/");
}
