#include "record/watch/procfs.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/system.h"
#include "common/text.h"

enum { FILE_SIZE = 4096 };

static bool read_text(int fd, char text[FILE_SIZE]) {
  ssize_t length = pread(fd, text, FILE_SIZE - 1, 0);
  text[MAX(length, 0)] = 0;
  return length > 0;
}

static bool read_file(int folder_fd, const char *path, char text[FILE_SIZE]) {
  int fd = openat(folder_fd, path, O_RDONLY | O_CLOEXEC);
  if (fd < 0)
    return false;
  bool is_read = read_text(fd, text);
  SYSTEM_CALL(close, fd);
  return is_read;
}

static bool read_task_file(int process_fd, pid_t tid, const char *name, char text[FILE_SIZE]) {
  char path[64];
  g_snprintf(path, sizeof path, "task/%d/%s", tid, name);
  return read_file(process_fd, path, text);
}

static uint64_t number_after(const char *text, const char *label) {
  const char *at = strstr(text, label);
  return at ? strtoull(at + strlen(label), NULL, 10) : 0;
}

Schedule procfs_schedule(const ProcThread *thread) {
  char text[FILE_SIZE];
  if (!read_task_file(thread->process_fd, thread->tid, "schedstat", text))
    return (Schedule){0};
  char *at = text;
  Schedule schedule = {.time_ns = monotonic_ns()};
  schedule.cpu_ns = strtoull(at, &at, 10);
  schedule.runqueue_ns = strtoull(at, &at, 10);
  schedule.turns = strtoull(at, &at, 10);
  return schedule.turns ? schedule : (Schedule){0};
}

static uint64_t number_in_field(const char *text, int field) {
  for (int i = 0; text && i < field; i++)
    text = strchr(text + 1, ' ');
  return text ? strtoull(text, NULL, 10) : 0;
}

// Returns the end of the thread's name, which is in brackets and may hold anything; or NULL.
static const char *read_stat(const ProcThread *thread, char text[FILE_SIZE]) {
  return read_task_file(thread->process_fd, thread->tid, "stat", text) ? strrchr(text, ')') : NULL;
}

int procfs_core(const ProcThread *thread) {
  enum { PROCESSOR_FIELD = 37 };
  char text[FILE_SIZE];
  const char *name_end = read_stat(thread, text);
  return name_end ? (int)number_in_field(name_end, PROCESSOR_FIELD) : -1;
}

bool procfs_state(const ProcThread *thread, ThreadState *state, uint64_t *major_faults) {
  char text[FILE_SIZE];
  const char *name_end = read_stat(thread, text);
  char letter = name_end && name_end[1] ? name_end[2] : 'X';
  if (letter == 'R')
    *state = THREAD_RUNNABLE;
  else if (letter == 'D')
    *state = THREAD_IN_DISK_WAIT;
  else
    *state = letter == 'T' || letter == 't' ? THREAD_STOPPED : THREAD_ASLEEP;
  enum { FLAGS_FIELD = 7, MAJOR_FAULTS_FIELD = 10, PF_EXITING = 0x4, PF_SIGNALED = 0x400 };
  *major_faults = number_in_field(name_end, MAJOR_FAULTS_FIELD);
  // A process that has been killed takes a while to dump core and give its memory back.
  return letter != 'X' && letter != 'Z' && !(number_in_field(name_end, FLAGS_FIELD) & (PF_EXITING | PF_SIGNALED));
}

bool procfs_syscall(const ProcThread *thread, SyscallState *state) {
  char text[FILE_SIZE];
  target_assume_rights(thread->target);
  bool is_read = read_task_file(thread->process_fd, thread->tid, "syscall", text);
  int error = errno;
  target_restore_rights(thread->target);
  errno = error;
  *state = (SyscallState){.is_running = !is_read || text_starts_with(text, "running"), .number = NO_SYSCALL};
  if (state->is_running)
    return is_read;
  char *at = text;
  state->number = strtol(at, &at, 10);
  for (size_t i = 0; state->number >= 0 && i < 6; i++) {
    uint64_t argument = strtoull(at, &at, 16);
    if (i < G_N_ELEMENTS(state->arguments))
      state->arguments[i] = argument;
  }
  state->sp = strtoull(at, &at, 16);
  state->pc = strtoull(at, &at, 16);
  return true;
}

bool procfs_is_outside_libc(const ProcThread *thread, const SyscallState *call) {
  Mapping code;
  return target_find_mapping(thread->target, call->pc, &code) && code.path &&
         !g_regex_match_simple("/(libc[.-]|libloopspy|valgrind/)", code.path, G_REGEX_RAW, 0);
}

bool procfs_has_tracer(const ProcThread *thread) {
  char text[FILE_SIZE];
  return read_task_file(thread->process_fd, thread->tid, "status", text) && number_after(text, "\nTracerPid:");
}

static uint64_t mask_after(const char *text, const char *label) {
  const char *at = strstr(text, label);
  return at ? strtoull(at + strlen(label), NULL, 16) : 0;
}

bool procfs_signals(const ProcThread *thread, ThreadSignals *signals) {
  char text[FILE_SIZE];
  if (!read_task_file(thread->process_fd, thread->tid, "status", text))
    return false;
  *signals = (ThreadSignals){mask_after(text, "\nSigBlk:"), mask_after(text, "\nSigIgn:"),
                             mask_after(text, "\nSigCgt:"), strstr(text, "\nState:\tD")};
  return true;
}

// Not every kernel has the file.
bool procfs_may_have_children(const ProcThread *thread) {
  char text[FILE_SIZE] = "?";
  read_task_file(thread->process_fd, thread->tid, "children", text);
  return *text;
}

static pid_t innermost_tid(int process_fd, pid_t tid) {
  char text[FILE_SIZE];
  char *line = read_task_file(process_fd, tid, "status", text) ? strstr(text, "\nNSpid:") : NULL;
  if (!line)
    return 0;
  *strchrnul(line + 1, '\n') = 0;
  const char *last = strrchr(line, '\t');
  return last ? (pid_t)strtol(last, NULL, 10) : 0;
}

GArray *procfs_threads(int process_fd) {
  GArray *tids = g_array_new(false, false, sizeof(pid_t));
  int tasks_fd = openat(process_fd, "task", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  DIR *tasks = tasks_fd < 0 ? NULL : fdopendir(tasks_fd);
  for (struct dirent *entry; tasks && (entry = readdir(tasks));) {
    pid_t tid = (pid_t)strtol(entry->d_name, NULL, 10);
    if (tid)
      g_array_append_val(tids, tid);
  }
  if (tasks)
    closedir(tasks);
  return tids;
}

pid_t procfs_outer_tid(int process_fd, pid_t inner_tid) {
  g_autoptr(GArray) tids = procfs_threads(process_fd);
  for (guint i = 0; i < tids->len; i++)
    if (innermost_tid(process_fd, g_array_index(tids, pid_t, i)) == inner_tid)
      return g_array_index(tids, pid_t, i);
  return 0;
}

// Inside a container the upper part of the path is not mounted, and the walk up reaches the container's own cgroup.
static int open_quota_above(const char *root, char *group, const char *quota_file) {
  for (char *slash = group + strlen(group); slash; slash = strrchr(group, '/')) {
    *slash = 0;
    g_autofree char *quota = g_strconcat(root, group, "/", quota_file, NULL);
    g_autofree char *counters = g_strconcat(root, group, "/cpu.stat", NULL);
    char text[FILE_SIZE];
    if (read_file(AT_FDCWD, quota, text) && strtol(text, NULL, 10) > 0)
      return open(counters, O_RDONLY | O_CLOEXEC);
  }
  return -1;
}

int procfs_open_quota(int process_fd) {
  char text[FILE_SIZE];
  if (!read_file(process_fd, "cgroup", text))
    return -1;
  g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
  int fd = -1;
  for (char **line = lines; *line && fd < 0; line++) {
    g_auto(GStrv) fields = g_strsplit(*line, ":", 3);
    if (g_strv_length(fields) == 3 && (!*fields[1] || text_is_listed("cpu", fields[1])))
      fd = *fields[1] ? open_quota_above("/sys/fs/cgroup/cpu", fields[2], "cpu.cfs_quota_us")
                      : open_quota_above("/sys/fs/cgroup", fields[2], "cpu.max");
  }
  return fd;
}

uint64_t procfs_throttles(int quota_fd) {
  char text[FILE_SIZE];
  return quota_fd >= 0 && read_text(quota_fd, text) ? number_after(text, "nr_throttled") : 0;
}
