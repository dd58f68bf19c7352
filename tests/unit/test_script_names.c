// Past their limit, known names and frames still read as they did, and new ones take no memory.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "stacks/script_names.h"

enum { NAME_LENGTH = 1 << 16, NAMES_TO_LIMIT = (SCRIPT_NAMES_LIMIT_MB << 20) / NAME_LENGTH };

static const Frame *keep(const char *function, uint32_t line) {
  Frame frame = {script_name_keep(function), .line = line, .language = LANGUAGE_PYTHON, .origin = ORIGIN_USER};
  return script_frame_keep(&frame);
}

static void generate(int number) {
  g_autofree char *name = g_strdup_printf("%*d", NAME_LENGTH, number);
  script_name_keep(name);
}

static void only_what_is_new_past_the_limit_is_lost(G_GNUC_UNUSED void **state) {
  const Frame *early = keep("early", 1);
  for (int i = 0; i < 2 * NAMES_TO_LIMIT; i++)
    generate(i % 2);
  assert_false(script_names_were_lost());
  for (int i = 0; i < NAMES_TO_LIMIT + 1; i++)
    generate(i);
  assert_true(script_names_were_lost());

  assert_ptr_equal(keep("early", 1), early);
  assert_string_equal(early->function, "early");
  const Frame *late = keep("late", 1);
  assert_string_equal(late->function, SCRIPT_NAME_LOST);
  assert_int_equal(late->origin, ORIGIN_USER);
  assert_int_equal(g_quark_try_string("late"), 0);
  assert_ptr_equal(keep("early", 2), late);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(only_what_is_new_past_the_limit_is_lost)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
