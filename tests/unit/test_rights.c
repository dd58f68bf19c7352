// As root in a container: without CAP_SYS_PTRACE, watching workers that give root up.
#include "child.h"

#include <glib/gstdio.h>
#include <grp.h>
#include <linux/capability.h>
#include <sys/syscall.h>

enum { WORKER_ID = 65534, WORKER_GROUP = 65533 };

static char *folder;

static void become_worker(bool dumpable) {
  if (setgroups(1, &(gid_t){WORKER_GROUP}) || setgid(WORKER_ID) || setuid(WORKER_ID))
    _exit(1);
  prctl(PR_SET_DUMPABLE, dumpable);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
}

static NOINLINE void work_as_another_user(void) {
  PARK();
  become_worker(true);
  PARK();
}

static NOINLINE void work_unreadably(void) {
  PARK();
  become_worker(false);
  PARK();
}

static NOINLINE void work_in_a_jail(void) {
  if (chroot(folder) == 0)
    PARK();
}

static void need_root(void) {
  if (geteuid() != 0)
    skip();
}

static char *make_file(const char *name, gid_t group, mode_t mode) {
  char *path = g_build_filename(folder, name, NULL);
  assert_true(g_file_set_contents(path, "", 0, NULL));
  assert_int_equal(chown(path, 0, group) | chmod(path, mode), 0);
  return path;
}

static bool can_open(Target *target, const char *path) {
  return close(target_open_file(target, path)) == 0;
}

static void files_follow_the_rights_of_the_moment(G_GNUC_UNUSED void **state) {
  need_root();
  g_autofree char *roots = make_file("roots", 0, 0640);
  g_autofree char *groups = make_file("groups", WORKER_GROUP, 0640);
  pid_t pid = child_start(work_as_another_user);
  Target *target = target_open(pid);
  assert_true(can_open(target, roots));
  child_go_on(pid);
  assert_false(can_open(target, roots));
  assert_true(can_open(target, groups));
  child_end(pid);
  assert_false(can_open(target, roots));
  assert_true(can_open(target, groups));
  target_unref(target);
  assert_int_equal(g_unlink(roots) | g_unlink(groups), 0);
}

static void assert_named(Trace *trace, const char *function) {
  NamedTrace named = trace_name(trace);
  assert_int_equal(stack_index_of(named.stack, function), 0);
  assert_true(named.reaches_root);
  stack_unref(named.stack);
  trace_free(trace);
}

static void *report_uid(void *release) {
  g_async_queue_pop(release);
  return GUINT_TO_POINTER(geteuid());
}

static void one_thread_takes_the_workers_uid_to_stop_it(G_GNUC_UNUSED void **state) {
  need_root();
  pid_t pid = child_start(work_as_another_user);
  child_go_on(pid);
  assert_int_equal(ptrace(PTRACE_SEIZE, pid, 0, 0), -1);
  g_autoptr(GAsyncQueue) release = g_async_queue_new();
  GThread *bystander = g_thread_new(NULL, report_uid, release);
  Target *target = target_open(pid);
  Tracer *tracer = tracer_new(target);
  target_assume_rights(target);
  Trace *trace = child_sample(pid, tracer);
  assert_int_equal(geteuid(), WORKER_ID);
  g_async_queue_push(release, release);
  assert_null(g_thread_join(bystander));
  target_restore_rights(target);
  assert_int_equal(getuid() | geteuid() | getgid() | getegid(), 0);
  assert_named(trace, "work_as_another_user");
  child_end(pid);
  tracer_unref(tracer);
  target_unref(target);
}

static void goes_on_reading_a_worker_that_is_no_longer_dumpable(G_GNUC_UNUSED void **state) {
  need_root();
  pid_t pid = child_start(work_unreadably);
  Target *early = target_open(pid);
  child_go_on(pid);
  Target *late = target_open(pid);
  int line = 0;
  Span symbol;
  assert_true(target_read(early, (uint64_t)&mailbox->parked_line, &line, sizeof line));
  assert_int_equal(line, mailbox->parked_line);
  assert_true(target_find_symbol(early, "nanosleep", SYMBOLS_EXPORTED, &symbol));
  assert_false(target_read(late, (uint64_t)&mailbox->parked_line, &line, sizeof line));
  assert_int_equal(errno, EPERM);
  child_end(pid);
  target_unref(early);
  target_unref(late);
}

static void a_jail_holds_paths_but_not_binaries(G_GNUC_UNUSED void **state) {
  need_root();
  g_autofree char *inside = make_file("inside", 0, 0644);
  g_autofree char *link = g_build_filename(folder, "link", NULL);
  assert_int_equal(symlink("/inside", link), 0);
  pid_t pid = child_start(work_in_a_jail);
  Target *target = target_open(pid);
  Tracer *tracer = tracer_new(target);
  assert_true(can_open(target, "/link"));
  assert_false(can_open(target, inside));
  assert_named(child_sample(pid, tracer), "work_in_a_jail");
  child_end(pid);
  tracer_unref(tracer);
  target_unref(target);
  assert_int_equal(g_unlink(inside) | g_unlink(link), 0);
}

static void give_up_ptrace_capability(void) {
  struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
  struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
  syscall(SYS_capget, &header, sets);
  sets[0].permitted &= ~CAP_TO_MASK(CAP_SYS_PTRACE);
  sets[0].effective &= ~CAP_TO_MASK(CAP_SYS_PTRACE);
  syscall(SYS_capset, &header, sets);
}

int main(void) {
  give_up_ptrace_capability();
  folder = g_dir_make_tmp("loopspy-XXXXXX", NULL);
  g_chmod(folder, 0755);
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(files_follow_the_rights_of_the_moment),
      cmocka_unit_test(one_thread_takes_the_workers_uid_to_stop_it),
      cmocka_unit_test(goes_on_reading_a_worker_that_is_no_longer_dumpable),
      cmocka_unit_test(a_jail_holds_paths_but_not_binaries),
  };
  int failures = cmocka_run_group_tests(tests, NULL, NULL);
  g_rmdir(folder);
  return failures;
}
