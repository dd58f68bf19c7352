#include "record/scribe/raw_waits.h"

#include <fcntl.h>
#include <unistd.h>

#include "common/system.h"
#include "record/scribe/scribe.h"
#include "record/watch/procfs.h"
#include "record/watch/programs.h"

// A look reads a file for each thread, so each comes half as long again after the last.
static const uint64_t FIRST_PAUSE_NS = 10 * NS_PER_MS;
static const uint64_t LONGEST_PAUSE_NS = 30 * NS_PER_S;
enum { MOST_THREADS = 64 }; // the oldest

typedef struct {
  pid_t pid;
  int folder_fd; // in /proc, from the first look on, as the pid may be used again
  char *name;
  uint64_t pause_ns;
  uint64_t due_ns;
} Followed;

static GHashTable *followed; // by pid
static uint64_t next_look_ns = UINT64_MAX;

static void free_followed(void *process) {
  SYSTEM_CALL(close, ((Followed *)process)->folder_fd);
  g_free(((Followed *)process)->name);
  g_free(process);
}

static void add(void *process, void *unused) {
  (void)unused;
  if (!followed)
    followed = g_hash_table_new_full(NULL, NULL, NULL, free_followed);
  g_hash_table_insert(followed, GINT_TO_POINTER(((Followed *)process)->pid), process);
  next_look_ns = MIN(next_look_ns, ((Followed *)process)->due_ns);
}

void raw_waits_follow(pid_t pid, const char *name) {
  Followed process = {pid, -1, g_strdup(name), FIRST_PAUSE_NS, monotonic_ns() + FIRST_PAUSE_NS};
  scribe_post(add, g_memdup2(&process, sizeof process), NULL, 0);
}

static void forget(void *pid, void *unused) {
  (void)unused;
  if (followed)
    g_hash_table_remove(followed, pid);
}

void raw_waits_forget(pid_t pid) {
  scribe_post(forget, GINT_TO_POINTER(pid), NULL, 0);
}

static bool waits_outside_libc(const ProcThread *thread) {
  SyscallState call;
  return procfs_syscall(thread, &call) &&
         (call.number == SYS_epoll_wait || call.number == SYS_epoll_pwait || call.number == SYS_epoll_pwait2) &&
         procfs_is_outside_libc(thread, &call);
}

static void send_gap(const Followed *process, Target *target) {
  target_assume_rights(target);
  int program = openat(process->folder_fd, "exe", O_RDONLY | O_CLOEXEC);
  target_restore_rights(target);
  if (!programs_is_known_to_avoid_libc(program))
    scribe_send_gap(&(GapRecord){GAP_LOOPS, process->name, "an event loop was not watched",
                                 "it waits on epoll by a system call of its own, which no preload can see",
                                 "Build the program to wait through libc."});
  SYSTEM_CALL(close, program);
}

// Returns whether to look again.
static bool look_at(Followed *process) {
  if (process->folder_fd < 0) {
    g_autofree char *folder = g_strdup_printf("/proc/%d", process->pid);
    process->folder_fd = open(folder, O_PATH | O_CLOEXEC);
  }
  g_autoptr(GArray) tids = procfs_threads(process->folder_fd);
  if (!tids->len)
    return false;
  ProcThread thread = {.target = target_open(process->pid), .process_fd = process->folder_fd};
  bool is_found = false;
  for (guint i = 0; !is_found && i < MIN(tids->len, MOST_THREADS); i++) {
    thread.tid = g_array_index(tids, pid_t, i);
    is_found = waits_outside_libc(&thread);
  }
  if (is_found)
    send_gap(process, thread.target);
  target_unref(thread.target);
  return !is_found;
}

static gboolean is_done_with(void *pid, void *value, void *now_ns) {
  (void)pid;
  Followed *process = value;
  if (*(uint64_t *)now_ns >= process->due_ns) {
    if (!look_at(process))
      return true;
    process->pause_ns = MIN(process->pause_ns * 3 / 2, LONGEST_PAUSE_NS);
    process->due_ns = *(uint64_t *)now_ns + process->pause_ns;
  }
  next_look_ns = MIN(next_look_ns, process->due_ns);
  return false;
}

uint64_t raw_waits_look(uint64_t now_ns) {
  if (now_ns >= next_look_ns) {
    next_look_ns = UINT64_MAX;
    g_hash_table_foreach_remove(followed, is_done_with, &now_ns);
  }
  return next_look_ns;
}
