#include "stacks/native/process.h"

#include "stacks/native/files.h"
#include "stacks/native/rights.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { NOBODY = 65534, PROC_PATH_SIZE = 64, TEXT_CHUNK_SIZE = 16384 };

// The fds are opened early: they go on working when the process stops being dumpable, and never follow a reused pid.
struct Process {
  pid_t tid; // the leader, unless that has exited before the other threads
  int folder_fd;
  int memory_fd;
  int maps_fd;
  int root_fd;
  int64_t start_us;
  GMutex identity_lock;
  Identity identity; // as last seen; nobody until then
  bool has_identity;
};

static char *read_text(int fd) {
  GString *text = g_string_new(NULL);
  char chunk[TEXT_CHUNK_SIZE];
  for (ssize_t size; (size = pread(fd, chunk, sizeof chunk, (off_t)text->len)) > 0;)
    g_string_append_len(text, chunk, size);
  // A process that exits meanwhile ends the text early, and then has no first byte either.
  return g_string_free(text, !text->len || !file_read(fd, 0, chunk, 1));
}

static char *read_proc_file(const Process *process, const char *name) {
  int fd = openat(process->folder_fd, name, O_RDONLY | O_CLOEXEC);
  char *text = read_text(fd);
  file_close(fd);
  return text;
}

static Identity current_identity(Process *process) {
  g_mutex_lock(&process->identity_lock);
  Identity identity = process->identity;
  bool has_identity = process->has_identity;
  g_mutex_unlock(&process->identity_lock);
  // The folder's owner is the effective user, and far cheaper to ask for than the status.
  struct stat folder;
  if (!rights_are_root() || fstat(process->folder_fd, &folder) ||
      (has_identity && folder.st_uid == identity.uid && folder.st_gid == identity.gid))
    return identity;
  g_autofree char *status = read_proc_file(process, "status");
  if (status && identity_parse(status, &identity)) {
    g_mutex_lock(&process->identity_lock);
    process->identity = identity;
    process->has_identity = true;
    g_mutex_unlock(&process->identity_lock);
  }
  return identity;
}

void process_note_identity(Process *process) {
  current_identity(process);
}

void process_begin_tracing(Process *process) {
  if (!rights_needed_to_trace()) {
    rights_begin_tracing(NULL);
    return;
  }
  Identity identity = current_identity(process);
  rights_begin_tracing(&identity);
}

static int open_in_folder(Process *process, const char *name, int flags) {
  process_begin_tracing(process);
  int fd = openat(process->folder_fd, name, flags | O_CLOEXEC);
  rights_end_tracing();
  return fd;
}

// Returns false when the thread has exited, and so shows no memory and no root.
static bool open_thread(Process *process, pid_t tid) {
  char path[PROC_PATH_SIZE];
  g_snprintf(path, sizeof path, "/proc/%d", tid);
  file_close(process->folder_fd);
  process->tid = tid;
  process->folder_fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
  process->root_fd = open_in_folder(process, "root", O_PATH);
  return process->root_fd >= 0 || errno != ENOENT;
}

static void open_surviving_thread(Process *process, pid_t pid) {
  g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);
  g_autoptr(GDir) tasks = g_dir_open(path, 0, NULL);
  for (const char *name; tasks && (name = g_dir_read_name(tasks));)
    if (open_thread(process, (pid_t)strtol(name, NULL, 10)))
      return;
}

// The kernel counts it in whole ticks since boot. It is rounded up, as a build can end in the same tick.
static int64_t read_start_us(const Process *process) {
  enum { FIELDS_AFTER_NAME = 20 };
  g_autofree char *text = read_proc_file(process, "stat");
  const char *at = text ? strrchr(text, ')') : NULL;
  for (int field = 0; at && field < FIELDS_AFTER_NAME; field++)
    at = strchr(at + 1, ' ');
  struct timespec uptime;
  if (!at || clock_gettime(CLOCK_BOOTTIME, &uptime))
    return 0;
  return g_get_real_time() - timespec_us(uptime) + (strtoll(at, NULL, 10) + 1) * G_USEC_PER_SEC / sysconf(_SC_CLK_TCK);
}

int64_t process_start_us(const Process *process) {
  return process->start_us;
}

void process_set_start(Process *process, int64_t start_us) {
  process->start_us = start_us;
}

Process *process_open(pid_t pid) {
  Process *process = g_new0(Process, 1);
  g_mutex_init(&process->identity_lock);
  process->identity = (Identity){.uid = NOBODY, .gid = NOBODY};
  process->folder_fd = -1;
  if (!open_thread(process, pid))
    open_surviving_thread(process, pid);
  process_note_identity(process);
  process->start_us = read_start_us(process);
  process->memory_fd = open_in_folder(process, "mem", O_RDONLY);
  process->maps_fd = open_in_folder(process, "maps", O_RDONLY);
  return process;
}

void process_close(Process *process) {
  file_close(process->folder_fd);
  file_close(process->memory_fd);
  file_close(process->maps_fd);
  file_close(process->root_fd);
  g_mutex_clear(&process->identity_lock);
  g_free(process);
}

static ssize_t read_memory_file(int fd, const struct iovec *local, const struct iovec *remote, size_t count) {
  ssize_t total = 0;
  for (size_t i = 0; i < count; i++) {
    ssize_t size = pread(fd, local[i].iov_base, local[i].iov_len, (off_t)remote[i].iov_base);
    total += MAX(size, 0);
    if (size != (ssize_t)local[i].iov_len) {
      errno = size == 0 ? ESRCH : EFAULT;
      return total ? total : -1;
    }
  }
  return total;
}

ssize_t process_read(Process *process, const struct iovec *local, const struct iovec *remote, size_t count) {
  ssize_t size = process_vm_readv(process->tid, local, count, remote, count, 0);
  if (size >= 0 || errno == EFAULT)
    return size;
  if (process->memory_fd >= 0)
    return read_memory_file(process->memory_fd, local, remote, count);
  process_begin_tracing(process);
  size = process_vm_readv(process->tid, local, count, remote, count, 0);
  rights_end_tracing();
  return size;
}

bool process_read_all(Process *process, uint64_t address, void *buffer, size_t size) {
  ssize_t copied = process_read(process, &(struct iovec){buffer, size}, &(struct iovec){(void *)address, size}, 1);
  if (copied >= 0 && (size_t)copied < size)
    errno = EFAULT;
  return copied >= 0 && (size_t)copied == size;
}

char *process_read_maps(Process *process) {
  if (process->maps_fd >= 0)
    return read_text(process->maps_fd);
  process_begin_tracing(process);
  char *text = read_proc_file(process, "maps");
  rights_end_tracing();
  return text;
}

char *process_read_link(Process *process, const char *name) {
  char path[PATH_MAX];
  process_begin_tracing(process);
  ssize_t size = readlinkat(process->folder_fd, name, path, sizeof path);
  rights_end_tracing();
  return size < 0 ? NULL : g_strndup(path, size);
}

// Keeps absolute symbolic links inside the process's root, on kernels that can.
static int locate(int start_fd, const char *path, int flags) {
  flags |= O_PATH | O_CLOEXEC;
  bool is_absolute = g_path_is_absolute(path);
  struct open_how how = {.flags = flags, .resolve = is_absolute ? RESOLVE_IN_ROOT : RESOLVE_NO_MAGICLINKS};
  int fd = (int)syscall(SYS_openat2, start_fd, path, &how, sizeof how);
  if (fd < 0 && (errno == ENOSYS || errno == EPERM || errno == EAGAIN))
    fd = openat(start_fd, path + strspn(path, "/"), flags);
  return fd;
}

// Follows the link of /proc that a look-up starts from, which takes the right to trace.
static int open_start(Process *process, View view, const char *path) {
  if (view == VIEW_RECORDER)
    return open("/", O_PATH | O_CLOEXEC);
  if (view == VIEW_PROC)
    return open_in_folder(process, path, O_PATH);
  if (!g_path_is_absolute(path))
    return open_in_folder(process, "cwd", O_PATH);
  int fd = open_in_folder(process, "root", O_PATH);
  return fd >= 0 ? fd : fcntl(process->root_fd, F_DUPFD_CLOEXEC, 0);
}

int process_open_file(Process *process, View view, const char *path) {
  int start_fd = open_start(process, view, path);
  if (start_fd < 0)
    return -1;
  Identity identity = current_identity(process);
  int fd = -1;
  if (!rights_begin_files(&identity)) {
    errno = EACCES;
  } else if (view == VIEW_PROC) {
    fd = file_open_located(start_fd);
  } else {
    int located_fd = locate(start_fd, path, 0);
    fd = file_open_located(located_fd);
    file_close(located_fd);
  }
  rights_end_files();
  file_close(start_fd);
  return fd;
}

// A new entry sets both times of a folder. To rename the folder itself sets only its change time.
static int64_t moved_us(int start_fd, const char *path) {
  struct stat status;
  int fd = locate(start_fd, path, O_NOFOLLOW);
  bool is_moved = fd >= 0 && !fstat(fd, &status) &&
                  (S_ISLNK(status.st_mode) ||
                   (S_ISDIR(status.st_mode) && timespec_us(status.st_ctim) != timespec_us(status.st_mtim)));
  file_close(fd);
  return is_moved ? timespec_us(status.st_ctim) : 0;
}

int64_t process_path_moved_us(Process *process, const char *path) {
  int start_fd = open_start(process, VIEW_PROCESS, path);
  Identity identity = current_identity(process);
  int64_t latest_us = 0;
  g_autofree char *part = g_strdup(path);
  if (rights_begin_files(&identity))
    for (char *slash; (slash = strrchr(part, '/')); *slash = '\0') {
      int64_t part_us = moved_us(start_fd, part);
      latest_us = MAX(latest_us, part_us);
    }
  rights_end_files();
  file_close(start_fd);
  return latest_us;
}
