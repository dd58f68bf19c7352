// Damages loopspy.json and a baseline at random. Each must be read, or refused with a message.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

#include "cli/config.h"
#include "cli/json_file.h"
#include "model/diff.h"
#include "model/gate_rules.h"

enum { ROUNDS = 3000, MOST_EDITS = 3, LONGEST_EDIT = 24, MOST_BYTES = 1 << 20 };

static const char CONFIG[] =
    "\xef\xbb\xbf{\r\n\"max-block\": \"100ms\", \"max-queue-depth\": 4, \"wall\": true, \"process\": [\"a\", 7],\n"
    "\"baseline\": \"old.json\", \"tolerance\": \"25%\", \"allow\": [{\"function\": \"gr\xc3\xb6\xc3\x9f"
    "e*\", \"file\": \"src/\", \"max\": 300, \"reason\": \"r\"},\n"
    "{\"call\": \"read\", \"cause\": \"file_io\", \"fingerprint\": \"9f2c41d0\", \"reason\": \"r\"}]}\n";
static const char BASELINE[] =
    "{\"schema_version\": 1, \"summary\": {\"threshold_ms\": 20}, \"recordings\": [{\"directory\": \"/app\"}],\n"
    "\"loops\": [{\"id\": 0, \"pid\": 7, \"process\": \"node a.js\", \"role\": \"main\"}],\n"
    "\"findings\": [{\"id\": \"9f2c41d0\", \"cause\": \"cpu\", \"culprit\": {\"function\": \"f\", \"line\": 3}}],\n"
    "\"blocks\": [{\"loop\": 0, \"finding\": \"9f2c41d0\", \"stage\": \"running\", \"own_ms\": 150.5,\n"
    "\"stands_for\": {\"count\": 2, \"total_ms\": 200}}]}";

static bool read_config(const char *path, GError **error) {
  g_auto(Arguments) arguments = {0};
  g_autoptr(GArray) rules = g_array_new(false, false, sizeof(AllowRule));
  bool is_read = config_read(path, &arguments, rules, error);
  const Frame *frame = frame_intern(&(Frame){.function = "Store.save(int)", .file = "/app/src/a.js"});
  Sample sample = {.stack = stack_intern(&frame, 1), .call = "read"};
  for (guint i = 0; i < rules->len; i++) {
    assert_non_null(g_array_index(rules, AllowRule, i).reason);
    rule_match_code(&g_array_index(rules, AllowRule, i), &sample);
  }
  stack_unref(sample.stack);
  return is_read;
}

static bool read_baseline(const char *path, GError **error) {
  g_autoptr(cJSON) report = json_file_read(path, MOST_BYTES, error);
  g_auto(FindingSet) set = {0};
  if (!report || !finding_set_of_json(&set, report, &(Scope){0}, error))
    return false;
  g_autoptr(GArray) changes = diff_compare(&set, &set, (Tolerance){0}, 0);
  for (guint i = 0; i < changes->len; i++)
    assert_int_equal(g_array_index(changes, Change, i).kind, CHANGE_SAME);
  return true;
}

static void edit(GString *text, const char *original, GRand *random) {
  size_t place = g_rand_int(random) % (text->len + 1), length = 1 + g_rand_int(random) % LONGEST_EDIT;
  size_t source = g_rand_int(random) % (strlen(original) - LONGEST_EDIT);
  if (g_rand_boolean(random))
    g_string_erase(text, place, MIN(length, text->len - place));
  if (g_rand_boolean(random))
    g_string_insert_len(text, place, original + source, length);
  else
    g_string_insert_c(text, place, (char)g_rand_int(random));
}

static void fuzz(const char *original, bool (*read_file)(const char *path, GError **error)) {
  const char *seconds = g_getenv("LOOPSPY_FUZZ_SECONDS");
  int64_t end_us = g_get_monotonic_time() + g_ascii_strtoll(seconds ?: "0", NULL, 10) * G_USEC_PER_SEC / 2;
  g_autoptr(GRand) random = g_rand_new_with_seed(1);
  int fd = memfd_create("json", MFD_CLOEXEC);
  g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
  unsigned accepted = 0, round = 0;
  for (; round < ROUNDS || g_get_monotonic_time() < end_us; round++) {
    g_autoptr(GString) text = g_string_new(original);
    for (unsigned edits = round ? 1 + g_rand_int(random) % MOST_EDITS : 0; edits > 0; edits--)
      edit(text, original, random);
    assert_int_equal(ftruncate(fd, 0), 0);
    assert_int_equal(pwrite(fd, text->str, text->len, 0), text->len);
    g_autoptr(GError) error = NULL;
    bool is_read = read_file(path, &error);
    assert_true(is_read ? !error : round && error && *error->message);
    accepted += is_read;
  }
  assert_in_range(accepted, 2, round - 1);
  close(fd);
}

static void survives_a_damaged_config(G_GNUC_UNUSED void **state) {
  fuzz(CONFIG, read_config);
}

static void survives_a_damaged_baseline(G_GNUC_UNUSED void **state) {
  fuzz(BASELINE, read_baseline);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(survives_a_damaged_config),
                                     cmocka_unit_test(survives_a_damaged_baseline)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
