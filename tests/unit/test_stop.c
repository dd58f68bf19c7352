#include "tests/unit/child.h"

#include <fcntl.h>

#include "record/watch/procfs.h"
#include "record/watch/stop.h"

static ProcThread threads[2];
static int resumed_count;
static int held_count;

// A stop waits for a vfork to end, so two can be made to come at once.
static void park_in_vfork(void) {
  // NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
  if (!vfork()) {
    PARK();
    _exit(0);
  }
  // NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
  pause();
}

static bool is_safe(G_GNUC_UNUSED void *context) {
  return true;
}

static void copy_nothing(G_GNUC_UNUSED void *context, G_GNUC_UNUSED const ThreadRegisters *registers) {}

static void count_held(G_GNUC_UNUSED void *context, G_GNUC_UNUSED uint64_t pause_ns) {
  resumed_count++;
  for (size_t i = 0; i < G_N_ELEMENTS(threads); i++)
    held_count += procfs_has_tracer(&threads[i]);
}

static void await_state(const ProcThread *thread, ThreadState wanted) {
  for (ThreadState state; procfs_state(thread, &state, &(uint64_t){0}) && state != wanted;)
    g_usleep(100);
}

static void test_every_stopped_thread_is_released_before_any_is_decoded(G_GNUC_UNUSED void **state) {
  stop_prepare();
  for (size_t i = 0; i < G_N_ELEMENTS(threads); i++) {
    pid_t pid = child_start(park_in_vfork);
    g_autofree char *folder = g_strdup_printf("/proc/%d", pid);
    threads[i] = (ProcThread){target_open(pid), open(folder, O_PATH | O_DIRECTORY), pid};
    await_state(&threads[i], THREAD_IN_DISK_WAIT);
  }
  for (size_t i = 0; i < G_N_ELEMENTS(threads); i++) {
    StopHandler handler = {is_safe, copy_nothing, count_held, NULL};
    assert_int_equal(stop_begin(threads[i].target, threads[i].tid, handler), 0);
  }
  stop_collect();
  mailbox->departures++;
  for (size_t i = 0; i < G_N_ELEMENTS(threads); i++)
    await_state(&threads[i], THREAD_STOPPED);
  stop_collect();
  for (size_t i = 0; i < G_N_ELEMENTS(threads); i++)
    child_end(threads[i].tid);
  assert_int_equal(resumed_count, 2);
  assert_int_equal(held_count, 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(test_every_stopped_thread_is_released_before_any_is_decoded)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
