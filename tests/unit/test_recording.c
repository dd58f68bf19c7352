// The writer and the reader together, on records made here.
#include <fcntl.h>
#include <glib/gstdio.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#include "common/units.h"
#include "model/model.h"
#include "recording/joiner.h"
#include "recording/writer.h"

enum { FAULTS = 12, LOOPS = 3 };

static char *folder;
static char *path;

static int make_folder(G_GNUC_UNUSED void **state) {
  folder = g_dir_make_tmp("loopspy-unit-XXXXXX", NULL);
  path = g_build_filename(folder, "run.jsonl", NULL);
  return 0;
}

// Returns how many files there were.
static unsigned visit_files(int (*visit)(const char *file)) {
  g_autoptr(GDir) files = g_dir_open(folder, 0, NULL);
  unsigned count = 0;
  for (const char *name; (name = g_dir_read_name(files)); count++) {
    g_autofree char *file = g_build_filename(folder, name, NULL);
    assert_int_equal(visit(file), 0);
  }
  return count;
}

static int remove_folder(G_GNUC_UNUSED void **state) {
  visit_files(unlink);
  int result = rmdir(folder);
  g_free(folder);
  g_free(path);
  return result;
}

static void send(Sink sink, Record record) {
  sink.take(sink.context, &record);
}

static void send_start(Sink sink) {
  send(sink, (Record){RECORD_RUN, .run = {.program = "server", .control = "1f", .threshold_ns = 20 * NS_PER_MS}});
  send(sink, (Record){RECORD_PROCESS, .process = {0, 100, "server", "native"}});
  for (uint32_t loop = 0; loop < LOOPS; loop++)
    send(sink, (Record){RECORD_LOOP, .loop = {.id = loop, .tid = 100}});
  send(sink, (Record){RECORD_POOL, .pool = {.kind = "libuv", .size = 4}});
}

static const Stack *stack_of(unsigned fault) {
  g_autofree char *name = g_strdup_printf("fault%u", fault);
  const Frame *frames[] = {frame_intern(&(Frame){.function = name, .file = "a.c", .line = fault + 1}),
                           frame_intern(&(Frame){.function = "main"})};
  return stack_intern(frames, G_N_ELEMENTS(frames));
}

static void send_block(Sink sink, BlockRecord block, unsigned fault) {
  Sample sample = {stack_of(fault), 0, block.duration_ns, 9, .cause = CAUSE_CPU};
  block.samples = &sample;
  block.sample_count = 1;
  send(sink, (Record){RECORD_BLOCK, .block = block});
  stack_unref(sample.stack);
}

static void send_second(Sink sink, GRand *random, uint64_t second) {
  uint64_t start_ns = second * NS_PER_S;
  uint64_t end_ns = start_ns + NS_PER_S;
  uint64_t wait_ns = (uint64_t)g_rand_int_range(random, 1, 900000000);
  Histogram one = {0};
  Histogram depth = {0};
  histogram_add(&one, wait_ns / 100, 7);
  histogram_add(&depth, wait_ns % 30, NS_PER_S);
  for (uint32_t loop = 0; loop < LOOPS; loop++)
    send(sink, (Record){RECORD_ITERATIONS, .iterations = {loop, start_ns, end_ns, wait_ns / 14,
                                                          histogram_distribution(&one), .dropped_blocks = 0}});
  send(sink, (Record){RECORD_CALLS, .calls = {0, end_ns, "fsync", "/log", 3, wait_ns, wait_ns / 2, NULL}});
  JobsOfKind kind = {second % 2 ? "fs.open" : "zlib", 7, 1, histogram_distribution(&one), histogram_distribution(&one)};
  send(sink, (Record){RECORD_JOBS,
                      .jobs = {0, start_ns, end_ns, histogram_distribution(&depth), wait_ns, 4, second, &kind, 1}});
  JobGroup waiter = {"fs.open", 1, wait_ns, NULL};
  send(sink, (Record){RECORD_STARVATION, .starvation = {second, 0, BLOCK_ENDED, start_ns, wait_ns, .waiters = &waiter,
                                                        .waiter_count = 1}});
  send(sink, (Record){RECORD_CHECKPOINT, .checkpoint = {end_ns, false}});
  histogram_clear(&one);
  histogram_clear(&depth);
}

// Each block grows while the next two start. Some are withdrawn, the last two never end, and one fault comes late.
static void send_run(Sink sink, uint64_t blocks) {
  g_autoptr(GRand) random = g_rand_new_with_seed(1);
  send_start(sink);
  for (uint64_t id = 0; id < blocks + 2; id++) {
    BlockRecord block = {id, id % LOOPS, .start_ns = id * NS_PER_S / 4, .duration_ns = 20 * NS_PER_MS};
    send_block(sink, block, FAULTS + 1);
    if (id % 4 == 3)
      send_second(sink, random, id / 4);
    if (id < 2)
      continue;
    block = (BlockRecord){id - 2, (id - 2) % LOOPS, id % 50 == 0, id % 17 ? BLOCK_ENDED : BLOCK_WITHDRAWN,
                          .start_ns = (id - 2) * NS_PER_S / 4};
    block.time.cpu_ns = (uint64_t)g_rand_int_range(random, 20000000, 200000000);
    block.time.runqueue_ns = (uint64_t)g_rand_int_range(random, 0, 100000000);
    block.duration_ns = time_total_ns(&block.time);
    send_block(sink, block, id == blocks * 3 / 4 + 1 ? FAULTS : (unsigned)g_rand_int_range(random, 0, FAULTS));
  }
  send(sink, (Record){RECORD_CHECKPOINT, .checkpoint = {blocks * NS_PER_S / 4, true}});
}

static void write_run(uint64_t blocks, uint64_t max_bytes) {
  g_autoptr(Writer) writer = writer_open(path, &(WriterOptions){max_bytes, block_class, false}, NULL);
  send_run(writer_sink(writer), blocks);
  assert_true(writer_flush(writer, NULL));
}

static Model *model_of_file(const char *file) {
  Model *model = model_new(&(ModelOptions){.keep_samples = true});
  assert_true(recording_read(file, model_sink_for(model, file), NULL, NULL));
  return model;
}

static void assert_near(double value, double expected, double share) {
  assert_in_range((uint64_t)value, (uint64_t)(expected * (1 - share)), (uint64_t)(expected * (1 + share)));
}

static void assert_same_findings(const Report *report, const Report *truth) {
  assert_int_equal(report->findings->len, truth->findings->len);
  for (guint i = 0; i < truth->findings->len; i++) {
    const Finding *expected = truth->findings->pdata[i];
    const Finding *found = report_find(report, expected->id);
    assert_non_null(found);
    assert_memory_equal(&found->tally, &expected->tally, sizeof(Tally));
    assert_int_equal(found->has_unended, expected->has_unended);
  }
}

static void assert_same_figures(const Report *report, const Report *truth) {
  assert_true(report->complete);
  assert_same_findings(report, truth);
  assert_int_equal(report->summary.iterations.count, truth->summary.iterations.count);
  assert_int_equal(report->summary.busy_ns, truth->summary.busy_ns);
  assert_int_equal(report->summary.observed_ns, truth->summary.observed_ns);
  assert_near((double)report->summary.delay_ns.p99, (double)truth->summary.delay_ns.p99, 0.01);
  assert_near((double)report->summary.own_delay_ns.p99, (double)truth->summary.own_delay_ns.p99, 0.01);
  const Pool *pool = report->pools->pdata[0];
  const Pool *expected = truth->pools->pdata[0];
  assert_int_equal(pool->all.jobs, expected->all.jobs);
  assert_int_equal(pool->all.wait_ns.max, expected->all.wait_ns.max);
  assert_int_equal(pool->depth.max, expected->depth.max);
  assert_int_equal(pool->depth.count, expected->depth.count);
  assert_int_equal(pool->unfinished, expected->unfinished);
  assert_int_equal(pool->max_wait_ns, expected->max_wait_ns);
}

static Model *model_of_run(uint64_t blocks, ModelOptions options) {
  Model *model = model_new(&options);
  send_run(model_sink(model), blocks);
  return model;
}

static void test_file_says_what_the_records_did(G_GNUC_UNUSED void **state) {
  write_run(500, 0);
  g_autoptr(Model) read = model_of_file(path);
  g_autoptr(Model) truth = model_of_run(500, (ModelOptions){0});
  assert_same_figures(model_report(read), model_report(truth));
  assert_int_equal(model_report(read)->blocks->len, model_report(truth)->blocks->len);
  GStatBuf status;
  assert_int_equal(g_stat(path, &status), 0);
  assert_int_equal(status.st_mode & 0777, 0600);
}

static void test_size_limit_keeps_counts_maxima_new_findings_and_the_latest(G_GNUC_UNUSED void **state) {
  enum { BLOCKS = 20000, MAX_BYTES = 400000, LATEST = 20 };
  write_run(BLOCKS, MAX_BYTES);
  GStatBuf status;
  assert_int_equal(g_stat(path, &status), 0);
  assert_in_range(status.st_size, MAX_BYTES / 2, MAX_BYTES);
  g_autoptr(Model) read = model_of_file(path);
  g_autoptr(Model) model = model_of_run(BLOCKS, (ModelOptions){0});
  const Report *report = model_report(read);
  const Report *truth = model_report(model);
  assert_same_figures(report, truth);
  assert_memory_equal(&((Call *)report->calls->pdata[0])->count, &((Call *)truth->calls->pdata[0])->count,
                      3 * sizeof(uint64_t));
  for (guint back = 1; back <= LATEST; back++)
    assert_int_equal(((Block *)report->blocks->pdata[report->blocks->len - back])->duration_ns,
                     ((Block *)truth->blocks->pdata[truth->blocks->len - back])->duration_ns);
  assert_int_equal(report->gaps->len, 1);
  assert_int_equal(((Gap *)report->gaps->pdata[0])->kind, GAP_DETAIL);
}

static void test_aggregate_model_has_the_figures_without_the_blocks(G_GNUC_UNUSED void **state) {
  g_autoptr(Model) aggregate = model_of_run(5000, (ModelOptions){.aggregate_only = true});
  g_autoptr(Model) truth = model_of_run(5000, (ModelOptions){0});
  const Report *report = model_report(aggregate);
  assert_same_figures(report, model_report(truth));
  assert_in_range(report->blocks->len, FAULTS, 2 * LOOPS * (FAULTS + 2));
  assert_int_equal(((Pool *)report->pools->pdata[0])->starvations->len, 1);
}

static void count_record(void *count, const Record *record) {
  ((unsigned *)count)[0]++;
  ((unsigned *)count)[1] +=
      record->type == RECORD_GAP || (record->type == RECORD_CHECKPOINT && record->checkpoint.is_end);
}

static void test_cut_at_any_byte_gives_the_lines_before_it(G_GNUC_UNUSED void **state) {
  write_run(6, 0);
  g_autofree char *text = NULL;
  gsize size;
  assert_true(g_file_get_contents(path, &text, &size, NULL));
  for (gsize cut = size - 1; cut-- > 0;) {
    assert_int_equal(truncate(path, (off_t)cut), 0);
    unsigned expected = 0;
    for (const char *line = text, *end; (end = strchr(line, '\n')) && end <= text + cut; line = end + 1)
      expected += !g_str_has_prefix(line, "{\"type\":\"frame\"") && !g_str_has_prefix(line, "{\"type\":\"stack\"");
    unsigned counts[2] = {0};
    g_autoptr(GError) error = NULL;
    if (!recording_read(path, (Sink){count_record, counts}, NULL, &error))
      assert_non_null(strstr(error->message, "incomplete"));
    assert_int_equal(counts[0], expected);
    assert_int_equal(counts[1], 0);
  }
}

static void test_numbers_are_reused_when_stacks_never_repeat(G_GNUC_UNUSED void **state) {
  enum { BLOCKS = 70000 };
  g_autoptr(Writer) writer = writer_open(path, &(WriterOptions){0}, NULL);
  send_start(writer_sink(writer));
  for (unsigned id = 0; id < BLOCKS; id++)
    send_block(writer_sink(writer), (BlockRecord){id, .state = BLOCK_ENDED, .start_ns = id, .duration_ns = NS_PER_S},
               id);
  assert_true(writer_flush(writer, NULL));
  g_autoptr(Model) model = model_of_file(path);
  const GPtrArray *blocks = model_report(model)->blocks;
  assert_int_equal(blocks->len, BLOCKS);
  for (guint id = 0; id < BLOCKS; id++)
    assert_int_equal(((Block *)blocks->pdata[id])->blame->culprit->line, id + 1);
}

static void test_block_too_long_for_a_line_is_thinned(G_GNUC_UNUSED void **state) {
  enum { SAMPLES = 200001 };
  g_autofree Sample *samples = g_new(Sample, SAMPLES);
  for (uint64_t i = 0; i < SAMPLES; i++)
    samples[i] = (Sample){NULL, i * NS_PER_S, NS_PER_S, 1, CAUSE_FILE_IO, .call = "read"};
  g_autoptr(Writer) writer = writer_open(path, &(WriterOptions){0}, NULL);
  send_start(writer_sink(writer));
  send(writer_sink(writer),
       (Record){RECORD_BLOCK,
                .block = {.duration_ns = SAMPLES * NS_PER_S, .samples = samples, .sample_count = SAMPLES}});
  assert_true(writer_flush(writer, NULL));
  g_autoptr(Model) model = model_of_file(path);
  const Block *block = model_report(model)->blocks->pdata[0];
  uint64_t weight_ns = 0;
  for (uint32_t i = 0; i < block->sample_count; i++)
    weight_ns += block->samples[i].weight_ns;
  assert_int_equal(weight_ns, SAMPLES * NS_PER_S);
}

static int check_whole(const char *file) {
  g_autoptr(Model) model = model_of_file(file);
  return !model_report(model)->complete;
}

static void test_writers_that_start_at_once_lose_no_recording(G_GNUC_UNUSED void **state) {
  enum { WRITERS = 8, ROUNDS = 10 };
  int start[2];
  assert_int_equal(pipe(start), 0);
  for (int i = 0; i < WRITERS; i++) {
    if (fork())
      continue;
    close(start[1]);
    for (ssize_t round = read(start[0], &i, 1); round < ROUNDS; round++)
      write_run(3, 0);
    _exit(0);
  }
  close(start[0]);
  close(start[1]);
  for (int status; wait(&status) > 0;)
    assert_int_equal(status, 0);
  assert_int_equal(visit_files(check_whole), WRITERS * ROUNDS);
}

static void test_symlink_is_not_followed(G_GNUC_UNUSED void **state) {
  g_autofree char *target = g_build_filename(folder, "target", NULL);
  assert_int_equal(symlink(target, path), 0);
  g_autoptr(GError) error = NULL;
  assert_null(writer_open(path, &(WriterOptions){0}, &error));
  assert_non_null(strstr(error->message, "symlink"));
  assert_false(g_file_test(target, G_FILE_TEST_EXISTS));
}

static void limit_file_size(rlim_t bytes) {
  struct rlimit limit;
  getrlimit(RLIMIT_FSIZE, &limit);
  setrlimit(RLIMIT_FSIZE, &(struct rlimit){MIN(bytes, limit.rlim_max), limit.rlim_max});
}

static void test_failed_write_is_said_once_and_reads_as_incomplete(G_GNUC_UNUSED void **state) {
  limit_file_size(20000);
  g_autoptr(Writer) writer = writer_open(path, &(WriterOptions){0}, NULL);
  send_run(writer_sink(writer), 500);
  g_autoptr(GError) error = NULL;
  bool is_written = writer_flush(writer, &error);
  bool is_quiet = writer_flush(writer, NULL);
  limit_file_size(RLIM_INFINITY);
  assert_false(is_written);
  assert_true(is_quiet);
  assert_non_null(strstr(error->message, "too large"));
  g_autoptr(Model) model = model_of_file(path);
  assert_false(model_report(model)->complete);
  assert_true(model_report(model)->blocks->len > 10);
}

static uint64_t size_of_file(void) {
  GStatBuf status;
  assert_int_equal(g_stat(path, &status), 0);
  return (uint64_t)status.st_size;
}

// Block 0 grows before the failure and is withdrawn during it. Loop 7 and the stack of fault 5 first show during it.
static void test_writing_resumes_whole_after_a_failure_at_any_byte(G_GNUC_UNUSED void **state) {
  for (unsigned room = 0; room < 400; room += 7) {
    g_autoptr(Writer) writer = writer_open(path, &(WriterOptions){0}, NULL);
    Sink sink = writer_sink(writer);
    send_start(sink);
    send_block(sink, (BlockRecord){0, .duration_ns = NS_PER_S}, 1);
    writer_flush(writer, NULL);
    limit_file_size(size_of_file() + room);
    send(sink, (Record){RECORD_LOOP, .loop = {.id = 7, .tid = 107}});
    for (uint64_t id = 1; id <= 10; id++)
      send_block(sink, (BlockRecord){id, 7, .state = BLOCK_ENDED, .duration_ns = NS_PER_S}, 5);
    send(sink, (Record){RECORD_BLOCK, .block = {.state = BLOCK_WITHDRAWN}});
    writer_flush(writer, NULL);
    limit_file_size(RLIM_INFINITY);
    send_block(sink, (BlockRecord){11, 7, .state = BLOCK_ENDED, .duration_ns = NS_PER_S}, 5);
    send(sink, (Record){RECORD_CHECKPOINT, .checkpoint = {NS_PER_S, true}});
    writer_flush(writer, NULL);
    g_autoptr(Model) model = model_of_file(path);
    const Report *report = model_report(model);
    assert_true(report->complete);
    assert_int_equal(report->findings->len, 1);
    assert_int_equal(report->gaps->len, 1);
    g_autofree char *words = g_strdup_printf(": %u blocks of up to 1000 ms", 11 - report->blocks->len);
    assert_non_null(strstr(((Gap *)report->gaps->pdata[0])->what, words));
  }
}

// Rotates the file now and then, in the ways that logrotate has, while records wait to be written.
typedef struct {
  Writer *writer;
  unsigned records;
  unsigned rotations;
  char *copy;
} Rotator;

static char *rotated_path(unsigned rotation) {
  return g_strdup_printf("%s.%u", path, rotation);
}

static void take_and_rotate(void *context, const Record *record) {
  enum { PERIOD = 3001, COPY_AHEAD = 150 };
  Rotator *rotator = context;
  send(writer_sink(rotator->writer), *record);
  if (++rotator->records % PERIOD == PERIOD - COPY_AHEAD && rotator->rotations % 2)
    assert_true(g_file_get_contents(path, &rotator->copy, NULL, NULL));
  if (rotator->records % PERIOD)
    return;
  g_autofree char *rotated = rotated_path(rotator->rotations++);
  if (rotator->copy)
    assert_true(g_file_set_contents_full(rotated, rotator->copy, -1, 0, 0600, NULL));
  else
    assert_int_equal(rename(path, rotated), 0);
  close(creat(path, 0600));
  g_clear_pointer(&rotator->copy, g_free);
}

static void test_parts_add_up_to_the_run_even_past_the_size_limit(G_GNUC_UNUSED void **state) {
  enum { BLOCKS = 5000, MAX_BYTES = 400000 };
  Rotator rotator = {.writer = writer_open(path, &(WriterOptions){MAX_BYTES, block_class, false}, NULL)};
  send_run((Sink){take_and_rotate, &rotator}, BLOCKS);
  assert_true(writer_flush(rotator.writer, NULL));
  writer_close(rotator.writer);
  g_free(rotator.copy);
  g_autoptr(Model) read = model_new(&(ModelOptions){0});
  g_auto(Joiner) joiner = {0};
  for (unsigned i = 0; i <= rotator.rotations; i++) {
    g_autofree char *part = i < rotator.rotations ? rotated_path(i) : g_strdup(path);
    assert_true(recording_read(part, joiner_sink(&joiner, model_sink(read)), NULL, NULL));
  }
  g_autoptr(Model) truth = model_of_run(BLOCKS, (ModelOptions){0});
  const Report *report = model_report(read);
  assert_same_figures(report, model_report(truth));
  assert_in_range(rotator.rotations, 4, 10);
  assert_int_equal(report->gaps->len, 1);
  assert_int_equal(((Gap *)report->gaps->pdata[0])->kind, GAP_DETAIL);
}

static uint64_t blocks_in_file; // unless it is 0, each truncation is checked against it
static unsigned truncations;

static void assert_no_block_lost(void) {
  g_autoptr(Model) model = model_new(&(ModelOptions){0});
  g_autofree char *text = NULL;
  g_autofree char *copy = rotated_path(0); // the file itself is locked
  gsize size;
  assert_true(g_file_get_contents(path, &text, &size, NULL));
  assert_true(g_file_set_contents_full(copy, text, (gssize)size, 0, 0600, NULL));
  assert_true(recording_read(copy, model_sink(model), NULL, NULL));
  uint64_t blocks = model_report(model)->summary.block_count;
  assert_int_equal(blocks, blocks_in_file);
}

// Takes the place of libc's, to look at the file as a kill just before and just after would leave it.
int ftruncate(int fd, off_t length) {
  truncations++;
  if (blocks_in_file)
    assert_no_block_lost();
  int result = (int)syscall(SYS_ftruncate, fd, length);
  if (blocks_in_file)
    assert_no_block_lost();
  return result;
}

static void test_kill_while_the_tail_is_replaced_loses_no_block(G_GNUC_UNUSED void **state) {
  g_autoptr(Writer) writer = writer_open(path, &(WriterOptions){MIN_MAX_RECORDING_BYTES, block_class, false}, NULL);
  send_start(writer_sink(writer));
  for (truncations = 0; truncations < 3;) {
    uint64_t id = ++blocks_in_file;
    assert_in_range(id, 1, 2000);
    send_block(writer_sink(writer), (BlockRecord){id, .state = BLOCK_ENDED, .duration_ns = NS_PER_S}, id % 3);
    assert_true(writer_flush(writer, NULL));
  }
  blocks_in_file = 0;
}

static void test_lost_time_is_not_taken_for_idling(G_GNUC_UNUSED void **state) {
  g_autoptr(Model) model = model_new(&(ModelOptions){0});
  Sink sink = model_sink(model);
  send_start(sink);
  send(sink, (Record){RECORD_ITERATIONS, .iterations = {.end_ns = NS_PER_S, .busy_ns = NS_PER_S / 2}});
  for (int copies = 0; copies < 2; copies++)
    send(sink, (Record){RECORD_GAP, .gap = {.kind = GAP_LOOPS}, .lost = {NS_PER_S, 9 * NS_PER_S}});
  send(sink, (Record){RECORD_ITERATIONS, .iterations = {0, 9 * NS_PER_S, 10 * NS_PER_S, .busy_ns = NS_PER_S / 2}});
  assert_int_equal(model_report(model)->summary.observed_ns, 2 * NS_PER_S);
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, make_folder, remove_folder)

int main(void) {
  const struct CMUnitTest tests[] = {
      TEST(test_file_says_what_the_records_did),
      TEST(test_size_limit_keeps_counts_maxima_new_findings_and_the_latest),
      TEST(test_aggregate_model_has_the_figures_without_the_blocks),
      TEST(test_cut_at_any_byte_gives_the_lines_before_it),
      TEST(test_numbers_are_reused_when_stacks_never_repeat),
      TEST(test_block_too_long_for_a_line_is_thinned),
      TEST(test_writers_that_start_at_once_lose_no_recording),
      TEST(test_symlink_is_not_followed),
      TEST(test_failed_write_is_said_once_and_reads_as_incomplete),
      TEST(test_writing_resumes_whole_after_a_failure_at_any_byte),
      TEST(test_parts_add_up_to_the_run_even_past_the_size_limit),
      TEST(test_kill_while_the_tail_is_replaced_loses_no_block),
      TEST(test_lost_time_is_not_taken_for_idling),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
