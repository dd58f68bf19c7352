#include "child.h"

#include <alloca.h>
#include <malloc.h>
#include <time.h>

#include "stacks/native/merge.h"
#include "stacks/native/target_parts.h"

static NamedTrace name_and_free(Trace *trace) {
  NamedTrace named = trace_name(trace);
  trace_free(trace);
  return named;
}

static NamedTrace sample_of(void (*body)(void)) {
  pid_t pid = child_start(body);
  Tracer *tracer = child_tracer(pid);
  Trace *trace = child_sample(pid, tracer);
  child_end(pid);
  tracer_unref(tracer);
  return name_and_free(trace);
}

static NOINLINE void inner(void) {
  PARK();
}

static inline __attribute__((always_inline)) void folded(void) {
  mailbox->words[0] = __LINE__ + 1;
  inner();
}

static NOINLINE void outer(void) {
  mailbox->words[1] = __LINE__ + 1;
  folded();
  KEEP_FRAME();
}

static void assert_frame(const Frame *frame, const char *function, uint64_t line, bool inlined) {
  assert_string_equal(frame->function, function);
  assert_int_equal(frame->line, line);
  assert_int_equal(frame->inlined, inlined);
  assert_int_equal(frame->origin, ORIGIN_USER);
  assert_true(g_str_has_suffix(frame->file, "tests/unit/test_trace.c"));
}

static void names_functions_lines_and_inlined_calls(G_GNUC_UNUSED void **state) {
  NamedTrace named = sample_of(outer);
  const Frame *const *frames = named.stack->frames;
  assert_frame(frames[0], "inner", mailbox->parked_line, false);
  assert_frame(frames[1], "folded", mailbox->words[0], true);
  assert_frame(frames[2], "outer", mailbox->words[1], false);
  assert_string_equal(frames[0]->module, "test_trace");
  assert_int_equal(frames[2]->offset, frames[1]->offset);
  assert_int_equal(frames[0]->function_offset - frames[2]->function_offset, (uint64_t)inner - (uint64_t)outer);
  assert_string_equal(frames[named.stack->depth - 1]->function, "_start");
  assert_true(named.reaches_root);
  stack_unref(named.stack);
}

static void unwinds_a_process_that_has_gone_since_the_copy(G_GNUC_UNUSED void **state) {
  pid_t pid = child_start(outer);
  Tracer *tracer = child_tracer(pid);
  Registers registers = child_stop(pid);
  Trace *trace = trace_copy(tracer, &registers, false, 0, NULL);
  child_end(pid);
  assert_null(trace_copy(tracer, &registers, false, 0, NULL));
  assert_int_equal(errno, ESRCH);
  trace_decode(trace);
  NamedTrace named = name_and_free(trace);
  assert_true(named.reaches_root);
  assert_true(stack_index_of(named.stack, "__libc_start_main") > stack_index_of(named.stack, "outer"));
  stack_unref(named.stack);
  tracer_unref(tracer);
}

// Publishes its caller's registers, as a hook does.
static NOINLINE void hook(void) {
  const uint64_t *frame = __builtin_frame_address(0);
  mailbox->words[0] = (uint64_t)__builtin_return_address(0);
  mailbox->words[1] = (uint64_t)(frame + 2);
  mailbox->words[2] = frame[0];
  PARK();
}

static NOINLINE void needs_its_frame_pointer(void) {
  volatile char *buffer = alloca(64 + getpid() % 2);
  hook();
  buffer[0] = 0;
}

static NamedTrace sample_in_hook(uint64_t known) {
  pid_t pid = child_start(needs_its_frame_pointer);
  Tracer *tracer = child_tracer(pid);
  Registers registers = {.known = known};
  registers.values[REGISTER_PC] = mailbox->words[0];
  registers.values[REGISTER_SP] = mailbox->words[1];
  registers.values[REGISTER_FP] = mailbox->words[2];
  Trace *trace = trace_copy(tracer, &registers, true, 0, NULL);
  trace_decode(trace);
  child_end(pid);
  tracer_unref(tracer);
  return name_and_free(trace);
}

static void needs_only_the_registers_that_a_hook_has(G_GNUC_UNUSED void **state) {
  NamedTrace named = sample_in_hook(1 << REGISTER_PC | 1 << REGISTER_SP | 1 << REGISTER_FP);
  assert_int_equal(stack_index_of(named.stack, "needs_its_frame_pointer"), 0);
  assert_true(named.reaches_root);
  stack_unref(named.stack);
}

static void stops_at_a_register_that_is_not_known(G_GNUC_UNUSED void **state) {
  NamedTrace named = sample_in_hook(1 << REGISTER_PC | 1 << REGISTER_SP);
  assert_int_equal(stack_index_of(named.stack, "needs_its_frame_pointer"), 0);
  assert_int_equal(named.stack->depth, 1);
  assert_false(named.reaches_root);
  stack_unref(named.stack);
}

// Has a frame pointer, which a guess could follow, but no unwind table. It is past the end of its symbol.
void call_without_table(void (*function)(void));
__asm__(".pushsection .text\n"
        ".type call_without_table, @function\n"
        "call_without_table: push %rbp\n"
        "  mov %rsp, %rbp\n"
        ".size call_without_table, . - call_without_table\n"
        "  call *%rdi\n"
        "  pop %rbp\n"
        "  ret\n"
        ".popsection");

static NOINLINE void run_by_runtime(void) {
  const uint64_t *frame = __builtin_frame_address(0);
  mailbox->words[0] = frame[0];
  inner();
  KEEP_FRAME();
}

static NOINLINE void enter_runtime(void) {
  mailbox->words[1] = (uint64_t)__builtin_frame_address(0);
  call_without_table(run_by_runtime);
  KEEP_FRAME();
}

static void guesses_neither_a_caller_nor_a_name(G_GNUC_UNUSED void **state) {
  NamedTrace named = sample_of(enter_runtime);
  assert_false(named.reaches_root);
  assert_int_equal(named.stack->depth, 3);
  assert_null(named.stack->frames[2]->function);
  assert_string_equal(named.stack->frames[2]->module, "test_trace");
  stack_unref(named.stack);
}

static void add_runtime_frame(RuntimeStack *runtime, uint64_t stack_address, const char *function) {
  RuntimeFrame frame = {stack_address, .frame = {.function = function, .language = LANGUAGE_JAVASCRIPT}};
  g_array_append_val(runtime->frames, frame);
}

static void merges_a_runtime_and_resumes_beyond_it(G_GNUC_UNUSED void **state) {
  pid_t pid = child_start(enter_runtime);
  Target *target = target_open(pid);
  Registers registers = child_stop(pid);
  Capture *capture = capture_new(target, &registers, 0, NULL);
  RuntimeStack runtime = {.frames = g_array_new(false, false, sizeof(RuntimeFrame)),
                          .resumes = g_array_new(false, false, sizeof(Registers))};
  uint64_t untabled_fp = mailbox->words[0];
  Registers resume = {.known = 1 << REGISTER_PC | 1 << REGISTER_SP | 1 << REGISTER_FP};
  resume.values[REGISTER_FP] = capture_word(capture, untabled_fp);
  resume.values[REGISTER_PC] = capture_word(capture, untabled_fp + 8);
  resume.values[REGISTER_SP] = untabled_fp + 16;
  g_array_append_val(runtime.resumes, resume);
  add_runtime_frame(&runtime, untabled_fp, "compiled");
  g_array_append_vals(runtime.frames, &(RuntimeFrame){untabled_fp, .native_pc = (uint64_t)hook + 1}, 1);
  add_runtime_frame(&runtime, mailbox->words[1], "interpreted");

  Walk walk = walk_stack(capture, &runtime);
  const Stack *stack = merge_stacks(&walk, runtime.frames, target_process(target));
  const char *expected[] = {"inner", "run_by_runtime", NULL, "compiled", "hook", "interpreted", "enter_runtime"};
  for (size_t i = 0; i < G_N_ELEMENTS(expected); i++)
    assert_int_equal(g_strcmp0(stack->frames[i]->function, expected[i]), 0);
  assert_true(walk.reaches_root);

  stack_unref(stack);
  walk_clear(&walk);
  g_array_unref(runtime.frames);
  g_array_unref(runtime.resumes);
  capture_free(capture);
  target_unref(target);
  child_end(pid);
}

static int wanted_depth;

static NOINLINE void recurse(int depth) {
  volatile char padding[64];
  padding[0] = 0;
  if (depth > 1)
    recurse(depth - 1);
  else
    inner();
  padding[0]++;
}

static NOINLINE void start_recursion(void) {
  recurse(wanted_depth);
  KEEP_FRAME();
}

static void keeps_both_ends_of_a_deep_stack(G_GNUC_UNUSED void **state) {
  static const int depths[] = {250, 400, 2000, 20000}; // the last is beyond the copy
  for (size_t i = 0; i < G_N_ELEMENTS(depths); i++) {
    wanted_depth = depths[i];
    NamedTrace named = sample_of(start_recursion);
    bool is_whole = wanted_depth < INNER_DEPTH;
    assert_true(named.reaches_root);
    assert_int_equal(stack_index_of(named.stack, "inner"), 0);
    assert_int_equal(stack_index_of(named.stack, OMITTED_FRAMES), is_whole ? -1 : INNER_DEPTH);
    assert_in_range(stack_index_of(named.stack, "start_recursion"), is_whole ? wanted_depth + 1 : INNER_DEPTH + 1,
                    is_whole ? wanted_depth + 1 : INNER_DEPTH + OUTER_DEPTH);
    stack_unref(named.stack);
  }
}

static NOINLINE void on_signal(G_GNUC_UNUSED int signal) {
  inner();
  KEEP_FRAME();
}

static NOINLINE void take_signal(void) {
  static char other_stack[1 << 16];
  sigaltstack(&(stack_t){.ss_sp = other_stack, .ss_size = sizeof other_stack}, NULL);
  sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK}, NULL);
  raise(SIGUSR1);
  KEEP_FRAME();
}

static void crosses_a_signal_frame_on_another_stack(G_GNUC_UNUSED void **state) {
  NamedTrace named = sample_of(take_signal);
  assert_int_equal(stack_index_of(named.stack, "on_signal"), 1);
  assert_true(stack_index_of(named.stack, "take_signal") > stack_index_of(named.stack, "raise"));
  assert_true(named.reaches_root);
  stack_unref(named.stack);
}

static NOINLINE void read_the_clock(void) {
  mailbox->parked_line = __LINE__;
  for (struct timespec now;;)
    clock_gettime(CLOCK_MONOTONIC, &now);
}

// Prologues, epilogues, the linkage table and the vdso.
static void unwinds_from_every_instruction(G_GNUC_UNUSED void **state) {
  pid_t pid = child_start(read_the_clock);
  Tracer *tracer = child_tracer(pid);
  unsigned in_vdso = 0;
  child_stop(pid);
  for (int i = 0; i < 500; i++) {
    Registers registers = child_registers(pid);
    Trace *trace = trace_copy(tracer, &registers, false, 0, NULL);
    trace_decode(trace);
    NamedTrace named = name_and_free(trace);
    assert_true(named.reaches_root);
    assert_true(stack_index_of(named.stack, "read_the_clock") >= 0);
    const Frame *top = named.stack->frames[0];
    in_vdso += !strcmp(top->module, "[vdso]") && top->origin == ORIGIN_RUNTIME;
    stack_unref(named.stack);
    ptrace(PTRACE_SINGLESTEP, pid, 0, 0);
    waitpid(pid, NULL, __WALL);
  }
  assert_true(in_vdso > 0);
  child_end(pid);
  tracer_unref(tracer);
}

static unsigned count_fds(void) {
  g_autoptr(GDir) fds = g_dir_open("/proc/self/fd", 0, NULL);
  unsigned count = 0;
  while (g_dir_read_name(fds))
    count++;
  return count;
}

static void sample_many(pid_t pid, int count) {
  for (int i = 0; i < count; i++) {
    Tracer *tracer = child_tracer(pid);
    stack_unref(name_and_free(child_sample(pid, tracer)).stack);
    tracer_unref(tracer);
  }
}

static NOINLINE void sleep_for_good(void) {
  mailbox->parked_line = __LINE__;
  for (;;)
    pause();
}

static void targets_leave_nothing_behind(G_GNUC_UNUSED void **state) {
  pid_t pid = child_start(sleep_for_good);
  sample_many(pid, 50);
  unsigned fds = count_fds();
  size_t heap = mallinfo2().uordblks;
  sample_many(pid, 2000);
  assert_int_equal(count_fds(), fds);
  assert_in_range(mallinfo2().uordblks, 0, heap + 32000);
  child_end(pid);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(names_functions_lines_and_inlined_calls),
      cmocka_unit_test(unwinds_a_process_that_has_gone_since_the_copy),
      cmocka_unit_test(needs_only_the_registers_that_a_hook_has),
      cmocka_unit_test(stops_at_a_register_that_is_not_known),
      cmocka_unit_test(guesses_neither_a_caller_nor_a_name),
      cmocka_unit_test(merges_a_runtime_and_resumes_beyond_it),
      cmocka_unit_test(keeps_both_ends_of_a_deep_stack),
      cmocka_unit_test(crosses_a_signal_frame_on_another_stack),
      cmocka_unit_test(unwinds_from_every_instruction),
      cmocka_unit_test(targets_leave_nothing_behind),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
