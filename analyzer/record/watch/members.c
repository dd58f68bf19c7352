#include "record/watch/members.h"

#include <errno.h>
#include <signal.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "common/shell.h"
#include "common/system.h"

enum { DEEPEST_SHELLS = 8 };

static GHashTable *members; // by pid
static int epoll_fd;
static bool has_ended_members;

int members_prepare(void) {
  members = g_hash_table_new(NULL, NULL);
  epoll_fd = epoll_create1(EPOLL_CLOEXEC);
  return epoll_fd;
}

Member *members_find(pid_t pid) {
  return g_hash_table_lookup(members, GINT_TO_POINTER(pid));
}

guint members_count(void) {
  return g_hash_table_size(members);
}

guint members_alive(void) {
  guint count = 0;
  GHashTableIter each;
  g_hash_table_iter_init(&each, members);
  for (const Member *member; g_hash_table_iter_next(&each, NULL, (void **)&member);)
    count += !member->has_ended;
  return count;
}

void members_note_end(Member *member) {
  member->has_ended = has_ended_members = true;
}

Member *members_add(pid_t pid, pid_t parent_pid) {
  Member *member = members_find(pid);
  if (member)
    return member;
  member = g_new(Member, 1);
  long pidfd = SYSTEM_CALL(pidfd_open, pid, 0);
  *member = (Member){.pid = pid, .parent_pid = parent_pid, .pidfd = (int)MAX(pidfd, -1), .born_ns = monotonic_ns()};
  if (pidfd >= 0)
    epoll_ctl(epoll_fd, EPOLL_CTL_ADD, member->pidfd, &(struct epoll_event){EPOLLIN | EPOLLONESHOT, {.ptr = member}});
  else if (pidfd == -ESRCH || pidfd == -EINVAL || pidfd == -ENOENT)
    members_note_end(member);
  g_hash_table_insert(members, GINT_TO_POINTER(pid), member);
  return member;
}

void members_note_ends(bool is_thorough) {
  for (struct epoll_event event; epoll_wait(epoll_fd, &event, 1, 0) == 1;)
    members_note_end(event.data.ptr);
  GHashTableIter each;
  g_hash_table_iter_init(&each, members);
  for (Member *member; is_thorough && g_hash_table_iter_next(&each, NULL, (void **)&member);)
    if (member->pidfd < 0 && kill(member->pid, 0) < 0 && errno == ESRCH)
      members_note_end(member);
}

bool members_have_ended(void) {
  return has_ended_members;
}

void members_remove(bool removes_all, void (*bury)(Member *member)) {
  GHashTableIter each;
  g_hash_table_iter_init(&each, members);
  for (Member *member; g_hash_table_iter_next(&each, NULL, (void **)&member);) {
    if (!removes_all && !member->has_ended)
      continue;
    bury(member);
    if (member->pidfd >= 0)
      close(member->pidfd);
    g_free(member);
    g_hash_table_iter_remove(&each);
  }
  has_ended_members = false;
}

static const Member *youngest_child(pid_t parent_pid, uint64_t since_ns) {
  const Member *youngest = NULL;
  GHashTableIter each;
  g_hash_table_iter_init(&each, members);
  for (const Member *member; g_hash_table_iter_next(&each, NULL, (void **)&member);)
    if (member->parent_pid == parent_pid && member->born_ns >= (youngest ? youngest->born_ns : since_ns))
      youngest = member;
  return youngest;
}

const Member *members_youngest_child(pid_t parent_pid, uint64_t since_ns) {
  const Member *child = youngest_child(parent_pid, since_ns);
  for (int depth = 0; child && depth < DEEPEST_SHELLS && shell_is_shell(child->program); depth++) {
    const Member *inner = youngest_child(child->pid, 0);
    if (!inner)
      break;
    child = inner;
  }
  return child;
}
