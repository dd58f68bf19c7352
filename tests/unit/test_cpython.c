// Reads the objects of real interpreters (testapps/python/specimen.py): as they are, and through a seeded fault
// injector for LOOPSPY_FUZZ_SECONDS in all.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "stacks/cpython/code.h"
#include "stacks/cpython/frames.h"
#include "stacks/cpython/paths.h"
#include "stacks/cpython/work_items.h"
#include "stacks/cpython/workers.h"

typedef struct {
  uint64_t code, index, line, is_call;
} Truth;

typedef struct {
  GPid pid;
  int input;
  Target *target;
  Interpreter interpreter;
  uint64_t thread_state;
  GArray *truths;
  Capture *memory;
  Heap heap;
} Specimen;

static const char *const versions[] = {NULL, "3.10", "3.11", "3.12", "3.13", "3.14"}; // NULL for the system's

static void read_truths(Specimen *specimen, int fd) {
  FILE *output = fdopen(fd, "r");
  char line[256];
  assert_non_null(fgets(line, sizeof line, output));
  specimen->thread_state = strtoull(line, NULL, 10);
  specimen->truths = g_array_new(false, false, sizeof(Truth));
  while (fgets(line, sizeof line, output) && strcmp(line, "ready\n") != 0) {
    char *rest = line;
    uint64_t numbers[4];
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
      numbers[i] = strtoull(rest, &rest, 10);
    g_array_append_vals(specimen->truths, numbers, 1);
  }
  assert_string_equal(line, "ready\n");
  fclose(output);
}

static void wait_until_it_reads_its_input(GPid pid) {
  g_autofree char *path = g_strdup_printf("/proc/%d/syscall", pid);
  for (bool is_reading = false; !is_reading; g_usleep(1000)) {
    g_autofree char *text = NULL;
    assert_true(g_file_get_contents(path, &text, NULL, NULL));
    is_reading = g_str_has_prefix(text, "0 0x0 ");
  }
}

static int start(void **state) {
  const char *version = *state;
  const char *folder = getenv("LOOPSPY_RUNTIMES") ? getenv("LOOPSPY_RUNTIMES") : "/var/tmp/loopspy-runtimes";
  g_autofree char *python =
      version ? g_strdup_printf("%s/python-%s/bin/python", folder, version) : g_strdup("/usr/bin/python3");
  *state = NULL;
  if (version && access(python, X_OK))
    return 0;
  Specimen *specimen = *state = g_new0(Specimen, 1);
  char *command[] = {python, "-B", "testapps/python/specimen.py", NULL};
  int output;
  assert_true(g_spawn_async_with_pipes(NULL, command, NULL, G_SPAWN_DO_NOT_REAP_CHILD, NULL, NULL, &specimen->pid,
                                       &specimen->input, &output, NULL, NULL));
  read_truths(specimen, output);
  wait_until_it_reads_its_input(specimen->pid);
  specimen->target = target_open(specimen->pid);
  assert_true(interpreter_find(specimen->target, &specimen->interpreter));
  assert_null(specimen->interpreter.trouble);
  specimen->memory = page_cache_new(specimen->target);
  specimen->heap = heap_of_capture(&specimen->interpreter, specimen->memory);
  return 0;
}

static int stop(void **state) {
  Specimen *specimen = *state;
  if (!specimen)
    return 0;
  close(specimen->input);
  waitpid(specimen->pid, NULL, 0);
  capture_free(specimen->memory);
  target_unref(specimen->target);
  g_array_unref(specimen->truths);
  g_free(specimen);
  return 0;
}

// "callee function function ..."
static char *describe_stack(const Heap *heap, uint64_t thread_state) {
  GString *text = g_string_new(NULL);
  Moment *moment = moment_read(heap, thread_state);
  CFunction callee;
  if (moment->links->len && callee_read(heap, &g_array_index(moment->links, ChainLink, 0), &callee))
    g_string_append(text, callee.name);
  RuntimeStack stack = {.frames = g_array_new(false, false, sizeof(RuntimeFrame))};
  frames_read(heap, moment, &stack);
  assert_in_range(stack.frames->len, 0, 2 * CHAIN_END_LINKS);
  for (guint i = 0; i < stack.frames->len; i++) {
    const RuntimeFrame *frame = &g_array_index(stack.frames, RuntimeFrame, i);
    assert_true(!i || frame->stack_address >= frame[-1].stack_address);
    g_string_append_printf(text, " %s", frame->frame.function);
  }
  g_array_unref(stack.frames);
  moment_free(moment);
  return g_string_free(text, false);
}

static void append_job(GString *text, const Heap *heap, uint64_t item) {
  g_autofree char *name = work_item_stamp(heap, item) ? work_item_name(heap, item) : NULL;
  g_string_append_printf(text, " %s", name && work_item_has_lasted(heap, heap, item) ? name : "?");
}

// "size running queued queued ..."
static char *describe_workers(const Heap *heap) {
  GString *text = g_string_new(NULL);
  g_autoptr(GArray) threads = g_array_new(false, false, sizeof(PythonThread));
  threads_read(heap, threads);
  for (guint i = 0; i < MIN(threads->len, 8); i++) {
    Worker worker;
    WorkQueue queue;
    if (!worker_read(heap, g_array_index(threads, PythonThread, i).state, &worker))
      continue;
    g_string_append_printf(text, "%u", worker.pool_size);
    append_job(text, heap, worker_item(heap, &worker));
    uint64_t length = work_queue_read(heap, heap, worker.queue, &queue) ? queue.length : 0;
    for (uint64_t position = 0; position < MIN(length, 8); position++)
      append_job(text, heap, work_queue_item(heap, &queue, position));
  }
  return g_string_free(text, false);
}

static void check_stack_and_workers(const Specimen *specimen) {
  g_autofree char *stack = describe_stack(&specimen->heap, specimen->thread_state);
  assert_true(g_str_has_prefix(stack, "posix.read <lambda> main _run _run_once run_forever run_until_complete run "));
  assert_true(g_str_has_suffix(stack, " run <module>"));
  g_autofree char *workers = describe_workers(&specimen->heap);
  assert_string_equal(workers, "1 hold os.getcwd threading.is_set dict <lambda> print_instructions");
}

// After a wrong height on the way to a call, the stack's bounds are left sooner or later, and no slot is found.
static void check_instructions(const Specimen *specimen) {
  const Heap *heap = &specimen->heap;
  assert_true(specimen->truths->len > 10000);
  g_autoptr(Code) code = NULL;
  for (guint i = 0; i < specimen->truths->len; i++) {
    const Truth *truth = &g_array_index(specimen->truths, Truth, i);
    if (!i || truth->code != truth[-1].code) {
      code_free(code);
      code = code_read(heap, truth->code);
      assert_non_null(code);
    }
    assert_int_equal(code_line(heap, code, truth->index), truth->line);
    if (truth->is_call && callee_slot(heap, &(ChainLink){.code = truth->code, .index = truth->index}) < 0)
      fail_msg("no slot for the call at %s:%lu", code->file, truth->line);
  }
}

typedef struct {
  const Heap *heap;
  GRand *random;
  guint32 rarity;     // one read in so many goes wrong
  guint32 stuck_seed; // picks addresses that are wrong at every read, which makes cycles
  uint64_t words[64]; // read before, so mostly pointers to real objects
} Faults;

static uint64_t wrong_word(Faults *faults, uint64_t word, guint32 choice) {
  uint64_t other = faults->words[choice / 16 % G_N_ELEMENTS(faults->words)];
  const uint64_t words[] = {0,        UINT64_MAX, INT64_MAX, (uint64_t)INT64_MIN, word + 1,
                            word - 1, word + 8,   word * 64, choice >> 4,         word ^ 1ULL << (choice / 16 % 64)};
  return choice % 16 < G_N_ELEMENTS(words) ? words[choice % 16] : other;
}

static bool read_with_faults(void *source, uint64_t address, void *buffer, size_t size) {
  Faults *faults = source;
  if (!heap_read(faults->heap, address, buffer, size))
    return false;
  uint64_t word = 0;
  size_t part = MIN(size, sizeof word);
  size_t at = size > part ? (size_t)g_rand_int_range(faults->random, 0, size - part) : 0;
  memcpy(&word, (char *)buffer + at, part);
  if (word > UINT16_MAX)
    faults->words[address / 8 % G_N_ELEMENTS(faults->words)] = word;
  guint32 stuck = (address ^ faults->stuck_seed) * 0x9E3779B97F4A7C15ULL >> 32;
  if (stuck % faults->rarity == 0)
    word = wrong_word(faults, word, stuck / faults->rarity);
  else if (g_rand_int(faults->random) % (size > part ? 4 : faults->rarity) == 0)
    word = wrong_word(faults, word, g_rand_int(faults->random));
  memcpy((char *)buffer + at, &word, part);
  return g_rand_int(faults->random) % (4 * faults->rarity);
}

static void fuzz(const Specimen *specimen) {
  const char *setting = getenv("LOOPSPY_FUZZ_SECONDS");
  int64_t seconds = setting ? strtol(setting, NULL, 10) : 2;
  int64_t deadline_us = g_get_monotonic_time() + seconds * G_USEC_PER_SEC / (int64_t)G_N_ELEMENTS(versions);
  g_autoptr(GRand) random = g_rand_new_with_seed(1);
  Faults faults = {.heap = &specimen->heap, .random = random};
  Heap heap = {&specimen->interpreter, read_with_faults, &faults};
  unsigned rounds = 0;
  for (; rounds < 100 || g_get_monotonic_time() < deadline_us; rounds++) {
    faults.rarity = 8U << g_rand_int_range(random, 0, 8);
    faults.stuck_seed = g_rand_int(random);
    g_free(describe_stack(&heap, specimen->thread_state));
    g_free(describe_workers(&heap));
    const Truth *truth = &g_array_index(specimen->truths, Truth, g_rand_int_range(random, 0, specimen->truths->len));
    g_autoptr(Code) code = code_read(&heap, truth->code);
    if (code)
      code_line(&heap, code, truth->index);
    callee_slot(&heap, &(ChainLink){.code = truth->code, .index = truth->index});
  }
  print_message("%u rounds\n", rounds);
}

static void test_specimen(void **state) {
  if (!*state) {
    skip();
    return;
  }
  check_stack_and_workers(*state);
  check_instructions(*state);
  fuzz(*state);
}

static void test_paths(G_GNUC_UNUSED void **state) {
  static const struct {
    const char *file;
    Origin origin;
    const char *name;
  } cases[] = {
      {"/srv/app/views.py", ORIGIN_USER, "f"},
      {"/srv/lib/python3.x/views.py", ORIGIN_USER, "f"},
      {"/home/python3/views.py", ORIGIN_USER, "f"},
      {"<stdin>", ORIGIN_USER, "f"},
      {"<string>", ORIGIN_RUNTIME, "f"},
      {"", ORIGIN_USER, "f"},
      {"/usr/lib/python3.11/urllib/request.py", ORIGIN_RUNTIME, "urllib.request.f"},
      {"/usr/lib64/python3.12/json/__init__.py", ORIGIN_RUNTIME, "json.f"},
      {"/opt/lib/python313.zip/pathlib/_local.py", ORIGIN_RUNTIME, "pathlib.f"},
      {"<frozen importlib._bootstrap>", ORIGIN_RUNTIME, "importlib.f"},
      {"<frozen posixpath>", ORIGIN_RUNTIME, "posixpath.f"},
      {"/srv/.venv/lib/python3.12/site-packages/requests/api.py", ORIGIN_DEPENDENCY, "requests.f"},
      {"/usr/lib/python3/dist-packages/six.py", ORIGIN_DEPENDENCY, "six.f"},
  };
  for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
    assert_int_equal(python_origin(cases[i].file, "<stdin>"), cases[i].origin);
    g_autofree char *name = python_public_name(cases[i].file, "f");
    assert_string_equal(name, cases[i].name);
  }
}

int main(void) {
  struct CMUnitTest tests[1 + G_N_ELEMENTS(versions)] = {cmocka_unit_test(test_paths)};
  for (size_t i = 0; i < G_N_ELEMENTS(versions); i++)
    tests[1 + i] =
        (struct CMUnitTest){versions[i] ? versions[i] : "system", test_specimen, start, stop, (void *)versions[i]};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
