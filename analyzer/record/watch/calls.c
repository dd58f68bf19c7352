#include "record/watch/calls.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/system.h"
#include "common/text.h"
#include "record/watch/rights.h"
#include "record/watch/syscalls.h"

static const Cause CAUSES[WAITS_COUNT] = {
    [FD_UNKNOWN] = CAUSE_CPU,      [FD_FILE] = CAUSE_FILE_IO,      [FD_PIPE] = CAUSE_PIPE_IO,
    [FD_TERMINAL] = CAUSE_PIPE_IO, [FD_SOCKET] = CAUSE_NETWORK_IO, [FD_LISTENER] = CAUSE_NETWORK_IO,
    [FD_EVENT] = CAUSE_UNKNOWN,    [WAITS_FOR_TIME] = CAUSE_SLEEP, [WAITS_FOR_CHILD] = CAUSE_CHILD_PROCESS,
    [WAITS_FOR_NAME] = CAUSE_DNS,  [WAITS_FOR_LOCK] = CAUSE_LOCK,
};

static bool read_memory(const Watch *watch, uint64_t address, void *buffer, size_t size) {
  return watch->image->tracer && target_read(watch->image->target, address, buffer, size);
}

// The page after the text's end may not be mapped.
static void read_path(const Watch *watch, uint64_t address, Call *call) {
  enum { SMALLEST_PAGE = 4096 };
  size_t room = sizeof call->target - 1;
  size_t first = MIN(room, SMALLEST_PAGE - address % SMALLEST_PAGE);
  if (read_memory(watch, address, call->target, first) && first < room && !memchr(call->target, 0, first))
    read_memory(watch, address + first, call->target + first, room - first);
}

static void name_peer(const Watch *watch, int fd, Call *call) {
  long copy = rights()->stop_barred ? -1 : SYSTEM_CALL(pidfd_getfd, watch->image->member->pidfd, fd, 0);
  endpoint_name_peer(call->target, sizeof call->target, (int)copy);
  SYSTEM_CALL(close, copy);
}

FdKind calls_fd_kind(const Watch *watch, int fd) {
  char link[32];
  g_snprintf(link, sizeof link, "fd/%d", fd);
  // From the kernel's cache: the file may be on a mount that hangs.
  struct statx facts;
  target_assume_rights(watch->image->target);
  bool is_open = statx(watch->thread.process_fd, link, AT_STATX_DONT_SYNC, STATX_TYPE, &facts) == 0;
  target_restore_rights(watch->image->target);
  return is_open ? endpoint_kind(facts.stx_mode) : FD_UNKNOWN;
}

static FdKind name_fd(const Watch *watch, int fd, Call *call) {
  char process[32];
  g_snprintf(process, sizeof process, "/proc/%d", watch->image->member->pid);
  target_assume_rights(watch->image->target);
  FdKind kind = calls_fd_kind(watch, fd);
  if (kind == FD_SOCKET)
    name_peer(watch, fd, call);
  else if (kind != FD_UNKNOWN)
    endpoint_name(call->target, sizeof call->target, process, fd, kind);
  target_restore_rights(watch->image->target);
  return kind;
}

static Cause cause_of(unsigned waits_for, const char *target) {
  if (waits_for == FD_TERMINAL && !text_starts_with(target, "/dev/pts") && !text_starts_with(target, "/dev/tty"))
    return CAUSE_FILE_IO;
  if (waits_for == FD_EVENT && !strcmp(target, "timerfd"))
    return CAUSE_SLEEP;
  if (waits_for == FD_EVENT && !strcmp(target, "eventfd"))
    return CAUSE_LOCK;
  return CAUSES[waits_for % WAITS_COUNT];
}

static void conclude(const Watch *watch, unsigned waits_for, uint64_t since_ns, Call *call) {
  call->cause = cause_of(waits_for, call->target);
  if (call->cause == CAUSE_CPU || call->cause == CAUSE_FILE_IO)
    return;
  pid_t pid = watch->image->member->pid;
  const Member *child = members_youngest_child(pid, since_ns);
  // A nameless pipe, right after a child was started, leads to that child.
  if (child && (call->cause == CAUSE_UNKNOWN || (waits_for == FD_PIPE && !strcmp(call->target, "pipe"))))
    call->cause = CAUSE_CHILD_PROCESS;
  if (!child && call->cause == CAUSE_CHILD_PROCESS)
    child = members_youngest_child(pid, 0);
  if (child)
    text_copy(call->child, sizeof call->child, child->program);
}

// A poll in a callback passes for another loop's wait when its set holds a listener or an eventfd.
static unsigned name_nested_wait(const Watch *watch, Call *call) {
  const Key *key = &watch->slot->keys[watch->slot->current % KEY_COUNT];
  int fd = key->rank == RANK_POLL ? object_fd(key->object) : -1;
  FdKind kind = fd >= 0 ? name_fd(watch, fd, call) : FD_UNKNOWN;
  return kind == FD_UNKNOWN ? FD_EVENT : kind;
}

Call calls_from_mark(const Watch *watch, const Mark *mark, uint64_t since_ns) {
  Call call = {.start_ns = mark->start_ns};
  text_copy(call.name, sizeof call.name, mark->name.text);
  if (mark->kind == MARK_WAIT) {
    conclude(watch, name_nested_wait(watch, &call), since_ns, &call);
    return call;
  }
  if (mark->has_target)
    text_copy(call.target, sizeof call.target, watch->slot->target);
  else if (mark->path)
    read_path(watch, mark->path, &call);
  else if (mark->fd >= 0)
    name_fd(watch, mark->fd, &call);
  conclude(watch, mark->waits_for, since_ns, &call);
  return call;
}

static unsigned name_subject(const Watch *watch, const Syscall *row, const SyscallState *syscall, Call *call) {
  struct pollfd polled;
  switch (row->subject) {
  case SUBJECT_FD:
    return name_fd(watch, (int)syscall->arguments[0], call);
  case SUBJECT_LOCKED_FD:
    name_fd(watch, (int)syscall->arguments[0], call);
    return WAITS_FOR_LOCK;
  case SUBJECT_CLOSED_FD:
    return watch->slot->closed_fd == (int)syscall->arguments[0] ? watch->slot->closed_kind : FD_UNKNOWN;
  case SUBJECT_FIRST_PATH:
  case SUBJECT_SECOND_PATH:
    read_path(watch, syscall->arguments[row->subject == SUBJECT_SECOND_PATH], call);
    return FD_FILE;
  case SUBJECT_POLLED:
    if (!syscall->arguments[1])
      return WAITS_FOR_TIME;
    return read_memory(watch, syscall->arguments[0], &polled, sizeof polled) ? name_fd(watch, polled.fd, call)
                                                                             : FD_EVENT;
  default:
    return row->waits_for;
  }
}

// Threads may take turns at a loop under a mutex, which the leader holds while it waits.
static bool waits_for_the_leader(const Watch *watch, uint64_t futex) {
  const SharedThread *slot = watch->slot;
  uint64_t object = slot->keys[slot->current % KEY_COUNT].object;
  GPtrArray *watches = watch->image->watches;
  pthread_mutex_t mutex;
  for (guint i = 0; object && i < watches->len; i++) {
    const Watch *other = watches->pdata[i];
    const Key *key = &other->slot->keys[other->slot->current % KEY_COUNT];
    if (other != watch && key->object == object && !key->start_ns && read_memory(watch, futex, &mutex, sizeof mutex) &&
        mutex.__data.__owner == other->own_tid)
      return true;
  }
  return false;
}

Call calls_from_syscall(const Watch *watch, const SyscallState *syscall, ThreadState state, uint64_t since_ns) {
  Call call = {.cause = CAUSE_CPU};
  const Syscall *row = syscalls_find(syscall->number);
  if (row) {
    text_copy(call.name, sizeof call.name, row->name);
    conclude(watch, name_subject(watch, row, syscall, &call), since_ns, &call);
  } else if (syscall->number >= 0 && state != THREAD_RUNNABLE) {
    g_snprintf(call.name, sizeof call.name, "syscall %ld", syscall->number);
  }
  // A thread that runs in a call that could wait, such as a futex wake or a read that finds nothing, is not waiting.
  bool could_wait = call.cause == CAUSE_NETWORK_IO || call.cause == CAUSE_LOCK || (row && row->survives_stop);
  if (state == THREAD_RUNNABLE && could_wait)
    return (Call){.cause = CAUSE_CPU};
  call.is_turn = syscall->number == SYS_futex && waits_for_the_leader(watch, syscall->arguments[0]);
  if (state != THREAD_RUNNABLE && call.cause == CAUSE_CPU)
    call.cause = syscall->number < 0 ? CAUSE_PAGE_FAULTS : CAUSE_UNKNOWN;
  return call;
}

bool calls_is_librarys_own(const Watch *watch, const SyscallState *syscall) {
  return syscall->number >= 0 && syscall->pc - watch->slot->library_start < watch->slot->library_size;
}

bool calls_survives_stop(long syscall_number) {
  const Syscall *row = syscalls_find(syscall_number);
  return row && row->survives_stop;
}
