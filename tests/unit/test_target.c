#include "child.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <pthread.h>
#include <sys/stat.h>
#include <sys/syscall.h>

enum { PAGE = 4096 };

static const char local_table[24] = "found by .symtab";
static char *folder;

// Three pages of 'a', 'b' and 'c', then a hole, then a page of 'e'.
static char *map_pages(void) {
  char *pages = mmap(NULL, 5 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  for (int i = 0; i < 5; i++)
    memset(pages + i * PAGE, 'a' + i, PAGE);
  munmap(pages + 3 * PAGE, PAGE);
  return pages;
}

static void map_then_change(void) {
  PARK();
  char *pages = map_pages();
  mailbox->words[0] = (uint64_t)pages;
  PARK();
  memset(pages, 'x', 3 * PAGE);
  memset(pages + 4 * PAGE, 'x', PAGE);
  PARK();
}

static void reads_all_or_nothing_and_finds_new_mappings(G_GNUC_UNUSED void **state) {
  pid_t pid = child_start(map_then_change);
  Target *target = target_open(pid);
  Mapping mapping;
  assert_true(target_find_mapping(target, (uint64_t)map_pages, &mapping));
  assert_true(mapping.executable);
  assert_true(g_str_has_suffix(mapping.path, "/test_target"));
  child_go_on(pid);
  uint64_t pages = mailbox->words[0];
  assert_true(target_find_mapping(target, pages, &mapping));
  assert_null(mapping.path);
  char bytes[2];
  assert_true(target_read(target, pages + PAGE - 1, bytes, sizeof bytes));
  assert_memory_equal(bytes, "ab", 2);
  assert_false(target_read(target, pages + 3 * PAGE - 1, bytes, sizeof bytes));
  assert_int_equal(errno, EFAULT);
  assert_false(target_find_mapping(target, 8, &mapping));
  child_end(pid);
  target_unref(target);
}

static void a_capture_keeps_what_it_fetched(G_GNUC_UNUSED void **state) {
  pid_t pid = child_start(map_then_change);
  child_go_on(pid);
  uint64_t pages = mailbox->words[0];
  Target *target = target_open(pid);
  Registers registers = child_stop(pid);
  Capture *capture = capture_new(target, &registers, 0, NULL);
  Span spans[] = {{8, 8}, {pages + 2, 2}, {pages + 3 * PAGE - 1, 2}, {pages, UINT64_MAX}, {pages + 4 * PAGE, 8}};
  capture_fetch(capture, spans, G_N_ELEMENTS(spans));
  child_release(pid);
  child_go_on(pid);
  char bytes[6];
  assert_true(capture_read(capture, pages, bytes, sizeof bytes));
  assert_memory_equal(bytes, "xxaaxx", sizeof bytes);
  assert_int_equal(capture_word(capture, pages + 4 * PAGE), 0x6565656565656565);
  assert_int_equal(capture_word(capture, pages + 3 * PAGE - 4), 0);
  capture_free(capture);
  child_end(pid);
  target_unref(target);
}

static void fetches_may_overlap_and_come_in_any_order(G_GNUC_UNUSED void **state) {
  enum { SIZE = 600, LONGEST_SPAN = 30 };
  g_autoptr(GRand) random = g_rand_new_with_seed(1);
  g_autofree uint8_t *live = g_malloc(SIZE);
  Target *self = target_open(getpid());
  for (int round = 0; round < 50; round++) {
    Capture *capture = page_cache_new(self);
    uint8_t expected[SIZE], bytes[SIZE];
    for (int i = 0; i < SIZE; i++)
      live[i] = 1 + i % 251;
    memset(expected, 0, SIZE);
    for (int i = 0; i < round; i++) {
      int at = g_rand_int_range(random, 0, SIZE - LONGEST_SPAN), size = g_rand_int_range(random, 1, LONGEST_SPAN);
      capture_fetch(capture, &(Span){(uint64_t)live + at, size}, 1);
      memcpy(expected + at, live + at, size);
      assert_true(capture_read(capture, (uint64_t)live + at, bytes, size));
    }
    memset(live, 0, SIZE);
    assert_true(capture_read(capture, (uint64_t)live, bytes, SIZE));
    assert_memory_equal(bytes, expected, SIZE);
    capture_free(capture);
  }
  target_unref(self);
}

static void enter_folder(void) {
  if (chdir(folder) == 0)
    PARK();
}

static void finds_symbols_where_the_process_has_them(G_GNUC_UNUSED void **state) {
  pid_t pid = child_start(enter_folder);
  Target *target = target_open(pid);
  Span symbol;
  assert_true(target_find_symbol(target, "g_str_hash", SYMBOLS_EXPORTED, &symbol));
  assert_int_equal(symbol.address, (uint64_t)g_str_hash);
  assert_false(target_find_symbol(target, "local_table", SYMBOLS_EXPORTED, &symbol));
  assert_false(target_find_symbol(target, "ocal_table", SYMBOLS_ALL, &symbol));
  assert_true(target_find_symbol(target, "local_table", SYMBOLS_ALL, &symbol));
  assert_int_equal(symbol.address, (uint64_t)local_table);
  assert_in_range(symbol.size, sizeof local_table, 64); // a sanitizer may pad it
  child_end(pid);
  target_unref(target);
}

static void opens_regular_files_only(G_GNUC_UNUSED void **state) {
  g_autofree char *file = g_build_filename(folder, "file", NULL);
  g_autofree char *fifo = g_build_filename(folder, "fifo", NULL);
  assert_true(g_file_set_contents(file, "", 0, NULL));
  assert_int_equal(mkfifo(fifo, 0600), 0);
  pid_t pid = child_start(enter_folder);
  Target *target = target_open(pid);
  assert_int_equal(close(target_open_file(target, "file")), 0);
  assert_int_equal(target_open_file(target, "fifo"), -1);
  assert_int_equal(target_open_file(target, folder), -1);
  assert_int_equal(target_open_file(target, "/dev/null"), -1);
  child_end(pid);
  assert_int_equal(close(target_open_file(target, file)), 0);
  target_unref(target);
  g_unlink(file);
  g_unlink(fifo);
}

static void *outlive_the_leader(void *leader) {
  pthread_join((pthread_t)leader, NULL);
  PARK();
  return NULL;
}

static void leave_a_thread_behind(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, outlive_the_leader, (void *)pthread_self());
  syscall(SYS_exit, 0);
}

static void reads_a_process_whose_leader_has_exited(G_GNUC_UNUSED void **state) {
  pid_t pid = child_start(leave_a_thread_behind);
  g_autofree char *root = g_strdup_printf("/proc/%d/root", pid);
  while (access(root, F_OK) == 0)
    g_usleep(100);
  Target *target = target_open(pid);
  Span symbol;
  char text[sizeof local_table];
  assert_true(target_find_symbol(target, "local_table", SYMBOLS_ALL, &symbol));
  assert_true(target_read(target, symbol.address, text, sizeof text));
  assert_string_equal(text, local_table);
  child_end(pid);
  target_unref(target);
}

int main(void) {
  folder = g_dir_make_tmp("loopspy-XXXXXX", NULL);
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(reads_all_or_nothing_and_finds_new_mappings),
      cmocka_unit_test(a_capture_keeps_what_it_fetched),
      cmocka_unit_test(fetches_may_overlap_and_come_in_any_order),
      cmocka_unit_test(finds_symbols_where_the_process_has_them),
      cmocka_unit_test(opens_regular_files_only),
      cmocka_unit_test(reads_a_process_whose_leader_has_exited),
  };
  int failures = cmocka_run_group_tests(tests, NULL, NULL);
  g_rmdir(folder);
  return failures;
}
