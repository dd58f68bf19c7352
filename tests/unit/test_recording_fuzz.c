// Damages the fixture at random, then reads it, reports on it in every format and writes it again. Seeded;
// LOOPSPY_FUZZ_SECONDS makes it long.
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

#include "common/units.h"
#include "model/model.h"
#include "recording/writer.h"
#include "reports/formats.h"
#include "reports/json.h"
#include "reports/text.h"

enum { QUICK_ROUNDS = 200 };

static const char FIXTURE[] = "tests/fixtures/format-1.jsonl";
static const char *const VALUES[] = {"0",
                                     "1",
                                     "2",
                                     "3",
                                     "-1",
                                     "0.5",
                                     "703",
                                     "704",
                                     "1048576",
                                     "4294967295",
                                     "4294967296",
                                     "1e12",
                                     "1e16",
                                     "1e18",
                                     "1e999",
                                     "null",
                                     "true",
                                     "[]",
                                     "{}",
                                     "\"\"",
                                     "\"\xff\\u001b\"",
                                     "\"growing\"",
                                     "\"withdrawn\"",
                                     "\"helper\"",
                                     "\"startup\"",
                                     "\"gc\"",
                                     "\"stopped\"",
                                     "\"runtime\"",
                                     "\"user\"",
                                     "\"block\"",
                                     "\"loop\"",
                                     "\"run\""};

static size_t pick(GRand *random, size_t count) {
  return (size_t)g_rand_int_range(random, 0, (gint32)MAX(count, 1));
}

static void replace_value(GRand *random, GString *text, size_t at) {
  size_t start = MIN(at + strcspn(text->str + at, ":[,") + 1, text->len);
  size_t length = strcspn(text->str + start, ",]}\n");
  if (text->str[start] == '[' || text->str[start] == '{' || memchr(text->str + start, ':', length))
    return;
  g_string_erase(text, (gssize)start, (gssize)length);
  g_string_insert(text, (gssize)start, VALUES[pick(random, G_N_ELEMENTS(VALUES))]);
}

static size_t next_line(const GString *text, size_t at) {
  return MIN(at + strcspn(text->str + at, "\n") + 1, text->len);
}

static void move_line(GRand *random, GString *text, size_t at) {
  size_t start = next_line(text, at);
  g_autofree char *line = g_strndup(text->str + start, next_line(text, start) - start);
  if (g_rand_boolean(random))
    g_string_erase(text, (gssize)start, (gssize)strlen(line));
  for (size_t copies = pick(random, 3); copies > 0; copies--)
    g_string_insert(text, (gssize)next_line(text, pick(random, text->len)), line);
}

static void flip_byte(GRand *random, GString *text, size_t at) {
  text->str[at] = (char)pick(random, 256);
}

static void damage(GRand *random, GString *text) {
  static void (*const DAMAGES[])(GRand *, GString *, size_t) = {replace_value, replace_value, replace_value,
                                                                replace_value, move_line,     flip_byte};
  for (size_t count = 1 + pick(random, 60); count > 0; count--)
    DAMAGES[pick(random, G_N_ELEMENTS(DAMAGES))](random, text, pick(random, text->len));
}

static void check_format(const Format *format, const Report *report) {
  g_autofree char *text = NULL;
  size_t size;
  FILE *out = open_memstream(&text, &size);
  format->write(report, out);
  if (format->write == text_write && report->findings->len)
    text_write_finding(report, report->findings->pdata[0], out);
  fclose(out);
  assert_true(format->is_binary || g_utf8_validate(text, (gssize)size, NULL));
  assert_true(format->write != text_write || !strchr(text, '\033'));
  cJSON *json = format->write == json_write ? cJSON_Parse(text) : cJSON_CreateNull();
  assert_non_null(json);
  cJSON_Delete(json);
}

static bool read_and_report(GRand *random, const char *path) {
  g_autoptr(Model) model = model_new(&(ModelOptions){.since = {MOMENT_OFFSET, pick(random, 2) * NS_PER_S / 4},
                                                     .top = (uint32_t)pick(random, 4),
                                                     .keep_samples = true,
                                                     .aggregate_only = !pick(random, 8)});
  g_autoptr(GError) error = NULL;
  if (!recording_read(path, model_sink_for(model, path), NULL, &error)) {
    assert_true(g_str_has_prefix(error->message, path));
    return false;
  }
  for (const Format *format = FORMATS; format->name; format++)
    check_format(format, model_report(model));
  return true;
}

// Several times over, to reach the size limit.
static void write_again(const char *from, const char *to) {
  g_autoptr(Writer) writer = writer_open(to, &(WriterOptions){MIN_MAX_RECORDING_BYTES, block_class, false}, NULL);
  for (int i = 0; i < 2; i++)
    assert_true(recording_read(from, writer_sink(writer), NULL, NULL));
}

static void test_damage_is_survived(G_GNUC_UNUSED void **state) {
  const char *seconds = getenv("LOOPSPY_FUZZ_SECONDS");
  gint64 deadline_us = g_get_monotonic_time() + (seconds ? g_ascii_strtoll(seconds, NULL, 10) : 0) * G_USEC_PER_SEC;
  g_autofree char *fixture = NULL;
  assert_true(g_file_get_contents(FIXTURE, &fixture, NULL, NULL));
  g_autofree char *folder = g_dir_make_tmp("loopspy-fuzz-XXXXXX", NULL);
  g_autofree char *damaged = g_build_filename(folder, "damaged.jsonl", NULL);
  g_autofree char *rewritten = g_build_filename(folder, "rewritten.jsonl", NULL);
  guint32 round = 0;
  guint32 read = 0;
  for (; round < QUICK_ROUNDS || g_get_monotonic_time() < deadline_us; round++) {
    g_autoptr(GRand) random = g_rand_new_with_seed(round);
    g_autoptr(GString) text = g_string_new(fixture);
    damage(random, text);
    assert_true(g_file_set_contents_full(damaged, text->str, (gssize)text->len, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    if (!read_and_report(random, damaged) || ++read % 4)
      continue;
    write_again(damaged, rewritten);
    read_and_report(random, rewritten);
    unlink(rewritten);
  }
  print_message("%u damaged recordings, %u of them read\n", round, read);
  assert_true(read > round / 2);
  unlink(damaged);
  rmdir(folder);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(test_damage_is_survived)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
