// Damages copies of this very program, and reads them as the recorder would.
#include "child.h"

#include <fcntl.h>

#include "stacks/native/names.h"
#include "stacks/native/symbol_table.h"
#include "stacks/native/unwind.h"

enum { ROUNDS = 600, BYTES_PER_ROUND = 12, NEAR_START = 2048 };

// What a fault interrupts is abandoned on purpose.
const char *__asan_default_options(void) {
  return "detect_leaks=0:allocator_may_return_null=1";
}

static char *original;
static gsize original_size;
static uint64_t addresses[4];

static Binary *find_no_shared_file(G_GNUC_UNUSED const char *id, G_GNUC_UNUSED const char *path,
                                   G_GNUC_UNUSED void *context) {
  return NULL;
}

static const LinesPolicy policy = {.wanted = true, .max_inflated_size = 64 << 20, .finder = {find_no_shared_file}};

static int copy_of_program(void) {
  int fd = memfd_create("copy", 0);
  assert_int_equal(write(fd, original, original_size), original_size);
  return fd;
}

static const Frame *frame_at(Names *names, uint64_t address) {
  const Stack *frames = names_find(names, &(Frame){.offset = address}, &policy);
  return frames->frames[frames->depth - 1];
}

// Returns how many addresses had a line.
static unsigned read_everything(int fd, Target *self) {
  Binary *binary = binary_open(dup(fd));
  if (!binary)
    return 0;
  Span symbol;
  symbol_table_find(binary, "main", SYMBOLS_ALL, &symbol);
  Names *names = names_new(binary, NULL);
  unsigned lines = 0;
  for (size_t i = 0; i < G_N_ELEMENTS(addresses); i++) {
    Registers registers = {.known = UINT64_MAX};
    registers.values[REGISTER_SP] = registers.values[REGISTER_FP] = (uint64_t)__builtin_frame_address(0);
    Capture *capture = capture_new(self, &registers, registers.values[REGISTER_SP] + 256, NULL);
    unwind_step(binary, addresses[i], capture, &registers);
    capture_free(capture);
    lines += frame_at(names, addresses[i])->line > 0;
  }
  names_free(names);
  binary_unref(binary);
  return lines;
}

// The headers, or a section. This file's own part of each section comes first, and is the part that is read.
static Span choose_place(GRand *random) {
  const Elf64_Ehdr *header = (const Elf64_Ehdr *)original;
  int index = g_rand_int_range(random, -1, header->e_shnum);
  if (index <= 0)
    return index ? (Span){0, 1024} : (Span){header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr)};
  Elf64_Shdr section;
  memcpy(&section, original + header->e_shoff + index * sizeof section, sizeof section);
  return (Span){section.sh_offset, CLAMP(section.sh_size, 1, g_rand_boolean(random) ? NEAR_START : 8 * NEAR_START)};
}

static void survives_random_damage(G_GNUC_UNUSED void **state) {
  const char *seconds = getenv("LOOPSPY_FUZZ_SECONDS");
  int64_t end_us = g_get_monotonic_time() + (seconds ? strtol(seconds, NULL, 10) : 0) * G_USEC_PER_SEC;
  g_autoptr(GRand) random = g_rand_new_with_seed(1);
  Target *self = target_open(getpid());
  int fd = copy_of_program();
  unsigned harmed = 0;
  for (unsigned round = 0; round < ROUNDS || g_get_monotonic_time() < end_us; round++) {
    Span place = choose_place(random);
    place.size = MIN(place.size, original_size - place.address);
    for (int i = 0; i < BYTES_PER_ROUND; i++)
      assert_int_equal(pwrite(fd, &(uint8_t){g_rand_int(random)}, 1, place.address + g_rand_int(random) % place.size),
                       1);
    harmed += read_everything(fd, self) < G_N_ELEMENTS(addresses);
    assert_int_equal(pwrite(fd, original + place.address, place.size, place.address), place.size);
  }
  assert_true(harmed > 0);
  assert_int_equal(read_everything(fd, self), G_N_ELEMENTS(addresses));
  close(fd);
  target_unref(self);
}

static void gives_no_names_from_a_file_that_has_changed(G_GNUC_UNUSED void **state) {
  int fd = copy_of_program();
  Binary *binary = binary_open(fd);
  Names *names = names_new(binary, NULL);
  assert_string_equal(frame_at(names, addresses[0])->function, "main");
  assert_int_equal(write(fd, "more", 4), 4);
  assert_null(frame_at(names, addresses[1])->function);
  names_free(names);
  binary_unref(binary);
}

static void survives_a_truncation_in_the_middle_of_a_look_up(G_GNUC_UNUSED void **state) {
  int fd = copy_of_program();
  Binary *binary = binary_open(fd);
  Lines *lines = lines_open(binary, policy.finder);
  assert_non_null(lines);
  assert_int_equal(ftruncate(fd, 0), 0);
  fstat(fd, &binary->status); // as if it came just after the check
  g_autoptr(GArray) places = lines_find(lines, addresses[0]);
  assert_int_equal(places->len, 0);
  lines_close(lines);
  binary_unref(binary);
}

int main(void) {
  // cmocka's handlers would replace the guard's for each test but the first, so each test has a process of its own.
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(survives_random_damage),
      cmocka_unit_test(gives_no_names_from_a_file_that_has_changed),
      cmocka_unit_test(survives_a_truncation_in_the_middle_of_a_look_up),
  };
  g_file_get_contents("/proc/self/exe", &original, &original_size, NULL);
  const char *const functions[G_N_ELEMENTS(addresses)] = {"main", "survives_random_damage", "names_find", "lines_find"};
  Binary *binary = binary_open(copy_of_program());
  for (size_t i = 0; i < G_N_ELEMENTS(functions); i++) {
    Span symbol;
    symbol_table_find(binary, functions[i], SYMBOLS_ALL, &symbol);
    addresses[i] = symbol.address + symbol.size / 2;
  }
  binary_unref(binary);
  int failures = 0;
  for (size_t i = 0; i < G_N_ELEMENTS(tests); i++) {
    const struct CMUnitTest one[] = {tests[i]};
    pid_t pid = fork();
    if (!pid)
      exit(cmocka_run_group_tests(one, NULL, NULL));
    int status;
    failures += waitpid(pid, &status, 0) != pid || status != 0;
  }
  return failures;
}
