// Stops a real Node at arbitrary instants, and has the reader decode it through reads that the linker lets us disturb.
#include "tests/unit/child.h"

#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>

#include "stacks/v8/reader.h"

enum { STOPS = 20, ROUNDS_IN_A_STOP = 40, ROOT_REGISTER_BIAS = 128 };

// Runs in every tier, with inlining, closures, several kinds of string and a source map.
static const char PROGRAM[] =
    "const leaf = (n) => { for (let i = 0; i < 50; i++) n = (n * 31 + i) % 1009; return n; };"
    "const viaEval = eval('(n) => /* \\u1234 */ leaf(n) + 1' + ' '.repeat(40) + '\\n//# sourceURL=made.js');"
    "function middle(n) { return [n, 1].map((m) => viaEval(m)).sort((a, b) => leaf(a) - b)[0]; }"
    "function fresh(n) { return new Function('f', 'n', 'return f(n) + ' + n)(middle, n); }"
    "function warm(n) { for (let i = 0; i < 300; i++) n = middle(n); return n; }"
    "function forever() { for (let n = 0; ; n++) fresh(warm(n) + n); }"
    "setTimeout(() => JSON.parse('1', () => { require('fs').writeSync(1, '!'); forever(); }));"
    "\n//# sourceMappingURL=data:application/json,{%22mappings%22:%22;%22}";

// Each round has a new function, which waits in the interpreter and is then compiled. Its code lands beside the new
// bytecode of its callee, in a page that the reader has already seen.
static const char COMPILING_PROGRAM[] =
    "const fs = require('fs');"
    "function forever() {"
    "  for (fs.writeSync(1, '!');;) {"
    "    for (let i = 0; i < 1e5; i++);"
    "    try { return fs.readSync(0, Buffer.alloc(1)); } catch {}"
    "  }"
    "}"
    "const many = (source) => require('vm').runInThisContext(`[${source.repeat(1000)}]`, '/waits.js');"
    "const callees = many('function (f) { f(); },');"
    "for (const waits of many('function waits(callee, f) {\\ncallee(f);\\n},')) {"
    "  waits(callees.pop(), forever); %CompileBaseline(waits); forever();"
    "}";
enum { NOT_FOUND = -1 };

typedef struct {
  GPid pid;
  int input, output;
  Target *target;
  Registers registers;
  RuntimeHints hints;
} Node;

// Lets COMPILING_PROGRAM go on to its next wait.
static void advance(const Node *node) {
  char byte = 0;
  assert_int_equal(write(node->input, &byte, 1), 1);
  assert_int_equal(read(node->output, &byte, 1), 1);
}

// Only the test's own thread is disturbed, not the one that reads scripts.
static _Thread_local const Node *to_advance;
static _Thread_local unsigned reads, advance_at_read;

static GRand *randomness;
static _Thread_local int damage_one_in; // 0: none
static uint64_t seen_words[256];

// Junk is most dangerous when it looks right, so much of it is a word from another read.
static void damage(uint8_t *bytes, size_t size) {
  if (!damage_one_in || size == 0)
    return;
  size_t width = MIN(size, sizeof(uint64_t));
  uint8_t *place = bytes + g_rand_int(randomness) % (size / width) * width;
  uint64_t word = 0;
  memcpy(&word, place, width);
  seen_words[g_rand_int(randomness) % G_N_ELEMENTS(seen_words)] = word;
  if (g_rand_int_range(randomness, 0, damage_one_in / (size > sizeof word ? 10 : 1) + 1) != 0)
    return;
  uint64_t other = seen_words[g_rand_int(randomness) % G_N_ELEMENTS(seen_words)];
  uint64_t junk[] = {other,
                     other,
                     word ^ 1ULL << g_rand_int(randomness) % 64,
                     word + 8,
                     0,
                     UINT64_MAX,
                     (uint64_t)INT32_MAX << 32,
                     1ULL << 63,
                     (uint64_t)g_rand_int(randomness) << 32};
  memcpy(place, &junk[g_rand_int(randomness) % G_N_ELEMENTS(junk)], width);
}

// mk/node.mk links these in place of the real ones.
bool real_capture_read(Capture *capture, uint64_t address, void *buffer, size_t size) __asm__("__real_capture_read");
bool damaged_read(Capture *capture, uint64_t address, void *buffer, size_t size) __asm__("__wrap_capture_read");
uint64_t damaged_word(Capture *capture, uint64_t address) __asm__("__wrap_capture_word");

bool damaged_read(Capture *capture, uint64_t address, void *buffer, size_t size) {
  if (reads++ == advance_at_read && to_advance)
    advance(g_steal_pointer(&to_advance));
  bool was_read = real_capture_read(capture, address, buffer, size);
  if (was_read)
    damage(buffer, size);
  return was_read;
}

uint64_t damaged_word(Capture *capture, uint64_t address) {
  uint64_t word;
  return damaged_read(capture, address, &word, sizeof word) ? word : 0;
}

static _Thread_local Span unwritten; // the next read of more than a page has zeros there, as if it had overtaken V8

bool real_target_read(Target *target, uint64_t address, void *buffer, size_t size) __asm__("__real_target_read");
bool early_read(Target *target, uint64_t address, void *buffer, size_t size) __asm__("__wrap_target_read");

bool early_read(Target *target, uint64_t address, void *buffer, size_t size) {
  bool was_read = real_target_read(target, address, buffer, size);
  if (size > (size_t)getpagesize() && span_holds((Span){address, size - unwritten.size + 1}, unwritten.address)) {
    memset((char *)buffer + (unwritten.address - address), 0, unwritten.size);
    unwritten = (Span){0};
  }
  return was_read;
}

static void prepare_child(G_GNUC_UNUSED void *data) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  fcntl(STDIN_FILENO, F_SETFL, O_NONBLOCK);
}

static Node start_node(const char *program, const char *source) {
  const char *arguments[] = {program, "--allow-natives-syntax", "-e", source, NULL};
  Node node = {0};
  char ready;
  assert_true(g_spawn_async_with_pipes(NULL, (char **)arguments, NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD,
                                       prepare_child, NULL, &node.pid, &node.input, &node.output, NULL, NULL));
  assert_int_equal(read(node.output, &ready, 1), 1);
  node.target = target_open(node.pid);
  return node;
}

static void end_node(const Node *node) {
  child_end(node->pid);
  close(node->input);
  close(node->output);
  target_unref(node->target);
}

static void stop_anew(Node *node) {
  if (node->registers.known)
    child_release(node->pid);
  g_usleep(5000);
  node->registers = child_stop(node->pid);
}

static Capture *capture_node(const Node *node) {
  Capture *capture = capture_new(node->target, &node->registers, 0, &node->hints);
  assert_non_null(capture);
  return capture;
}

// Decodes a capture that the reader has copied, and frees it.
static int line_of(void *reader, Capture *capture, const char *function) {
  g_autoptr(GArray) frames = g_array_new(false, false, sizeof(RuntimeFrame));
  g_autoptr(GArray) resumes = g_array_new(false, false, sizeof(Registers));
  RuntimeStack stack = {.frames = frames, .resumes = resumes};
  v8_reader.decode(reader, capture, &stack);
  v8_reader.refine(reader, &stack);
  capture_free(capture);
  for (guint i = 0; i < frames->len; i++)
    if (g_strcmp0(g_array_index(frames, RuntimeFrame, i).frame.function, function) == 0)
      return (int)g_array_index(frames, RuntimeFrame, i).frame.line;
  return NOT_FOUND;
}

static bool reads_stack(void *reader, Capture *capture) {
  v8_reader.copy(reader, capture);
  return line_of(reader, capture, "forever") != NOT_FOUND;
}

// Without the library there is no hint, but in JavaScript the reader finds the isolate from a register.
static void stop_in_javascript(Node *node) {
  void *reader = v8_reader.attach(node->target);
  assert_null(v8_reader.trouble(reader));
  int tries = 0;
  do {
    assert_true(tries++ < 100);
    stop_anew(node);
  } while (!reads_stack(reader, capture_node(node)));
  if (!node->hints.v8_isolate)
    node->hints.v8_isolate = node->registers.values[REGISTER_R13] - ROOT_REGISTER_BIAS;
  v8_reader.detach(reader);
}

static unsigned decode_damaged(const Node *node) {
  unsigned intact = 0;
  void *reader = NULL;
  for (int round = 0; round < ROUNDS_IN_A_STOP; round++) {
    if (round % 4 == 0) // so that both empty and filled caches meet damage
      g_clear_pointer(&reader, v8_reader.detach);
    reader = reader ? reader : v8_reader.attach(node->target);
    damage_one_in = 20 << g_rand_int_range(randomness, 0, 7);
    intact += reads_stack(reader, capture_node(node));
    damage_one_in = 0;
  }
  v8_reader.detach(reader);
  return intact;
}

static void fuzz(const char *program, int64_t duration_us) {
  int64_t end_us = g_get_monotonic_time() + duration_us;
  Node node = start_node(program, PROGRAM);
  unsigned rounds = 0;
  unsigned intact = 0;
  for (; rounds < STOPS * ROUNDS_IN_A_STOP || g_get_monotonic_time() < end_us; rounds += ROUNDS_IN_A_STOP) {
    stop_in_javascript(&node);
    intact += decode_damaged(&node);
  }
  end_node(&node);
  print_message("%s: %u damaged samples, %u still read\n", program, rounds, intact);
  assert_in_range(intact, rounds / 20, rounds - rounds / 20);
}

static glob_t other_versions(void) {
  g_autofree char *pattern =
      g_build_filename(getenv("LOOPSPY_RUNTIMES") ?: "/var/tmp/loopspy-runtimes", "node-*/bin/node", NULL);
  glob_t others = {0};
  glob(pattern, 0, NULL, &others);
  return others;
}

// The long run takes in the other versions that are installed.
static void survives_damaged_memory(G_GNUC_UNUSED void **state) {
  const char *seconds = getenv("LOOPSPY_FUZZ_SECONDS");
  glob_t others = seconds ? other_versions() : (glob_t){0};
  int64_t each_us = (seconds ? strtol(seconds, NULL, 10) : 0) * G_USEC_PER_SEC / (int64_t)(others.gl_pathc + 1);
  randomness = g_rand_new_with_seed(1);
  fuzz("node", each_us);
  for (size_t i = 0; i < others.gl_pathc; i++)
    fuzz(others.gl_pathv[i], each_us);
  globfree(&others);
  g_rand_free(randomness);
}

static void compile_while_decoding(const char *program) {
  enum { ROUNDS = 100 };
  Node node = start_node(program, COMPILING_PROGRAM);
  stop_in_javascript(&node);
  void *reader = v8_reader.attach(node.target);
  unsigned found = 0, reads_in_a_round = 0;
  for (int round = 0; round < ROUNDS; round++) {
    Capture *capture = capture_node(&node);
    v8_reader.copy(reader, capture);
    child_release(node.pid);
    to_advance = &node;
    advance_at_read = reads_in_a_round * round / ROUNDS;
    reads = 0;
    int line = line_of(reader, capture, "waits");
    reads_in_a_round = reads;
    found += line != NOT_FOUND;
    assert_int_equal(line, line == NOT_FOUND ? NOT_FOUND : 2 * round + 2);
    if (to_advance)
      advance(g_steal_pointer(&to_advance));
    advance(&node);
    node.registers = child_stop(node.pid);
  }
  v8_reader.detach(reader);
  end_node(&node);
  assert_in_range(found, ROUNDS * 9 / 10, ROUNDS);
}

static void with_every_node(void (*test)(const char *program)) {
  glob_t others = other_versions();
  test("node");
  for (size_t i = 0; i < others.gl_pathc; i++)
    test(others.gl_pathv[i]);
  globfree(&others);
}

static void a_function_that_is_compiled_meanwhile_keeps_its_line(G_GNUC_UNUSED void **state) {
  with_every_node(compile_while_decoding);
}

static void meet_half_made_isolate(const char *program) {
  enum { ISOLATE_BYTES = 48 << 10, STEP_BYTES = 1024 };
  Node node = start_node(program, PROGRAM);
  stop_in_javascript(&node);
  for (uint64_t offset = 0; offset < ISOLATE_BYTES; offset += STEP_BYTES) {
    void *reader = v8_reader.attach(node.target);
    unwritten = (Span){node.hints.v8_isolate + offset, STEP_BYTES};
    reads_stack(reader, capture_node(&node));
    unwritten = (Span){0};
    assert_true(reads_stack(reader, capture_node(&node)));
    v8_reader.detach(reader);
  }
  end_node(&node);
}

static void an_isolate_that_was_first_seen_half_made_is_read_later(G_GNUC_UNUSED void **state) {
  with_every_node(meet_half_made_isolate);
}

// mk/node.mk exports these, so that this program looks like a Node of the future.
int node_start __asm__("_ZN4node5StartEiPPc");
int v8_major __asm__("_ZN2v88internal7Version6major_E") = 99;
int v8_minor __asm__("_ZN2v88internal7Version6minor_E") = 1;

static void an_unknown_version_is_trouble(G_GNUC_UNUSED void **state) {
  Target *self = target_open(getpid());
  void *reader = v8_reader.attach(self);
  assert_non_null(strstr(v8_reader.trouble(reader), "V8 99.1"));
  v8_reader.detach(reader);
  target_unref(self);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(an_unknown_version_is_trouble),
                                     cmocka_unit_test(a_function_that_is_compiled_meanwhile_keeps_its_line),
                                     cmocka_unit_test(an_isolate_that_was_first_seen_half_made_is_read_later),
                                     cmocka_unit_test(survives_damaged_memory)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
