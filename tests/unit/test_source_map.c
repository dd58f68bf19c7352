#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdlib.h>
#include <string.h>

#include "stacks/v8/paths.h"
#include "stacks/v8/source_map.h"

enum { ROUNDS = 20000 };

// Line 0: column 0 is a.ts:0, column 4 is `first` in a.ts:2, and column 20 is unmapped. Line 2: column 1 is b.ts:1.
#define PLAIN                                                                                                          \
  "{\"version\":3,\"sourceRoot\":\"src\",\"sources\":[\"a.ts\",\"b.ts\",null],\"names\":[\"first\"],"                  \
  "\"mappings\":\"AAAA,IAEAA,gB;;CCDA;ACAA\"}"
#define SECTION(line, column) "{\"offset\":{\"line\":" #line ",\"column\":" #column "},\"map\":" PLAIN "}"
#define INDEX "{\"version\":3,\"sections\":[" SECTION(0, 0) "," SECTION(10, 100) "]}"

static SourceMap *parse(const char *text) {
  return source_map_parse(text, strlen(text));
}

static void assert_maps(const SourceMap *map, uint32_t line, uint32_t column, const char *expected) {
  Original original;
  g_autofree char *found = source_map_find(map, line, column, &original)
                               ? g_strdup_printf("%s:%u %s", original.source, original.line, original.name ?: "-")
                               : g_strdup("none");
  assert_string_equal(found, expected);
}

static void finds_the_segment_before_a_column(G_GNUC_UNUSED void **state) {
  g_autoptr(SourceMap) map = parse(")]}'\n" PLAIN);
  assert_maps(map, 0, 3, "src/a.ts:0 -");
  assert_maps(map, 0, 4, "src/a.ts:2 first");
  assert_maps(map, 0, 5, "src/a.ts:2 -");
  assert_maps(map, 0, 20, "none");
  assert_maps(map, 1, 7, "none");
  assert_maps(map, 2, 0, "none");
  assert_maps(map, 2, 900, "src/b.ts:1 -");
  assert_maps(map, 3, 0, "none");
}

static void a_section_shifts_only_its_first_line(G_GNUC_UNUSED void **state) {
  g_autoptr(SourceMap) map = parse(INDEX);
  assert_maps(map, 10, 99, "none");
  assert_maps(map, 10, 104, "src/a.ts:2 first");
  assert_maps(map, 12, 1, "src/b.ts:1 -");
}

static void refuses_faulty_maps(G_GNUC_UNUSED void **state) {
  static const char negative_offset[] = "{\"sections\":[" SECTION(-1, 0) "]}";
  static const char *const faulty[] = {"",
                                       "[]",
                                       "{}",
                                       "{\"mappings\":\"AA\"}",
                                       "{\"mappings\":\"D\"}",
                                       "{\"mappings\":\"AAAAAA\"}",
                                       "{\"mappings\":\"g\"}",
                                       "{\"mappings\":\"ggggggggggA\"}",
                                       negative_offset};
  for (size_t i = 0; i < G_N_ELEMENTS(faulty); i++)
    assert_null(parse(faulty[i]));
}

static void resolves_sources_and_their_origins(G_GNUC_UNUSED void **state) {
  static const struct {
    const char *url, *path;
    Origin origin;
  } cases[] = {
      {"../src/a%20b.ts", "/app/src/a b.ts", ORIGIN_USER},
      {"100%.ts", "/app/dist/100%.ts", ORIGIN_USER},
      {"file:///srv/a%20b.mjs?v=2", "/srv/a b.mjs", ORIGIN_USER},
      {"../node_modules/x/i.js", "/app/node_modules/x/i.js", ORIGIN_DEPENDENCY},
      {"/usr/share/nodejs/ws/index.js", "/usr/share/nodejs/ws/index.js", ORIGIN_DEPENDENCY},
      {"/usr/lib/x86_64-linux-gnu/nodejs/a/i.js", "/usr/lib/x86_64-linux-gnu/nodejs/a/i.js", ORIGIN_DEPENDENCY},
      {"/srv/nodejs/a.js", "/srv/nodejs/a.js", ORIGIN_USER},
      {"webpack://@shop/api/./src/a.ts", "src/a.ts", ORIGIN_USER},
      {"webpack://api/./node_modules/x/i.js", "node_modules/x/i.js", ORIGIN_DEPENDENCY},
      {"webpack://api/webpack/bootstrap", "webpack/bootstrap", ORIGIN_DEPENDENCY},
      {"https://user:secret@example.com/a.js?token=1", "a.js", ORIGIN_USER},
      {"DATA:text/javascript,secret", "[inline]", ORIGIN_USER},
      {"node:fs", "node:fs", ORIGIN_RUNTIME},
  };
  for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autofree char *path = v8_path_resolve("/app/dist/main.js.map", cases[i].url);
    assert_string_equal(path, cases[i].path);
    assert_int_equal(v8_path_origin(path), cases[i].origin);
  }
}

static void damage(GRand *random, GString *text) {
  static const char *const pieces[] = {";", ",",   "/////D", "+/////B", "g",       "A",    "\"",
                                       "[", "1e9", "-",      "null",    "\\u0000", "%zz:", "file:"};
  int at = g_rand_int_range(random, 0, (int)text->len);
  int kind = g_rand_int_range(random, 0, 4);
  if (kind == 0)
    text->str[at] = (char)g_rand_int(random);
  else if (kind == 1)
    g_string_erase(text, at, 1);
  else
    g_string_insert(text, at, pieces[g_rand_int(random) % G_N_ELEMENTS(pieces)]);
}

// Returns how many places the text maps.
static unsigned look_up_everywhere(const GString *text) {
  g_autofree char *unterminated = g_memdup2(text->str, text->len);
  g_autoptr(SourceMap) map = source_map_parse(unterminated, text->len);
  unsigned found = 0;
  Original original;
  for (uint32_t line = 0; map && line < 14; line++)
    for (uint32_t column = 0; column < 120; column += 52)
      if (source_map_find(map, line, column, &original)) {
        g_autofree char *path = v8_path_resolve("/app/main.js.map", original.source);
        found += path != NULL;
      }
  return found;
}

static void survives_random_damage(G_GNUC_UNUSED void **state) {
  const char *seconds = getenv("LOOPSPY_FUZZ_SECONDS");
  int64_t end_us = g_get_monotonic_time() + (seconds ? strtol(seconds, NULL, 10) : 0) * G_USEC_PER_SEC;
  g_autoptr(GRand) random = g_rand_new_with_seed(1);
  uint64_t rounds = 0;
  uint64_t usable = 0;
  for (; rounds < ROUNDS || g_get_monotonic_time() < end_us; rounds++) {
    g_autoptr(GString) text = g_string_new(rounds % 2 ? PLAIN : INDEX);
    for (int left = g_rand_int_range(random, 1, 5); left > 0; left--)
      damage(random, text);
    usable += look_up_everywhere(text) > 0;
  }
  print_message("%" G_GUINT64_FORMAT " damaged maps, %" G_GUINT64_FORMAT " usable\n", rounds, usable);
  assert_in_range(usable, rounds / 20, rounds - rounds / 20);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(finds_the_segment_before_a_column), cmocka_unit_test(a_section_shifts_only_its_first_line),
      cmocka_unit_test(refuses_faulty_maps), cmocka_unit_test(resolves_sources_and_their_origins),
      cmocka_unit_test(survives_random_damage)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
