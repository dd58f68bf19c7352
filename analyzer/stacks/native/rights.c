// The system calls are made raw, because glibc's wrappers change the ids of every thread.
#include "stacks/native/rights.h"

#include <errno.h>
#include <glib.h>
#include <linux/capability.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/syscall.h>
#include <unistd.h>

typedef struct {
  uid_t real_uid;
  gid_t real_gid;
  Identity identity;
  bool may_trace_all;
} OwnRights;

static bool keeps_own_ids;
static _Thread_local unsigned tracing_depth;
static _Thread_local bool switched_for_tracing;
static _Thread_local bool switched_for_files;

static void *read_own_rights(G_GNUC_UNUSED void *unused) {
  static OwnRights own;
  own = (OwnRights){.real_uid = getuid(), .real_gid = getgid(), .identity = {.uid = geteuid(), .gid = getegid()}};
  int group_count = getgroups(MAX_GROUPS, own.identity.groups);
  own.identity.group_count = MAX(group_count, 0);
  struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
  struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
  own.may_trace_all = !syscall(SYS_capget, &header, sets) && (sets[0].effective & CAP_TO_MASK(CAP_SYS_PTRACE));
  return &own;
}

static const OwnRights *own_rights(void) {
  static GOnce once = G_ONCE_INIT;
  return g_once(&once, read_own_rights, NULL);
}

// Returns how many numbers follow the label on its line.
static int parse_ids(const char *status, const char *label, unsigned *ids, int capacity) {
  char *at = strstr(status, label);
  if (!at)
    return 0;
  at += strlen(label);
  int count = 0;
  for (at += strspn(at, " \t"); count < capacity && g_ascii_isdigit(*at); at += strspn(at, " \t"))
    ids[count++] = (unsigned)strtoul(at, &at, 10);
  return count;
}

bool identity_parse(const char *status, Identity *identity) {
  unsigned uids[2];
  unsigned gids[2];
  if (parse_ids(status, "\nUid:", uids, 2) < 2 || parse_ids(status, "\nGid:", gids, 2) < 2)
    return false;
  identity->uid = uids[1];
  identity->gid = gids[1];
  identity->group_count = parse_ids(status, "\nGroups:", identity->groups, MAX_GROUPS);
  return true;
}

void rights_keep_own_ids(void) {
  keeps_own_ids = true;
}

bool rights_are_root(void) {
  return own_rights()->identity.uid == 0;
}

bool rights_may_trace_all(void) {
  return own_rights()->may_trace_all;
}

bool rights_needed_to_trace(void) {
  return rights_are_root() && !rights_may_trace_all();
}

static bool is_another_user(const Identity *identity) {
  return identity && rights_are_root() && (identity->uid != 0 || identity->gid != own_rights()->identity.gid);
}

static void take_groups(const Identity *identity) {
  syscall(SYS_setgroups, identity->group_count, identity->groups);
}

void rights_begin_tracing(const Identity *identity) {
  if (tracing_depth++ || keeps_own_ids || !is_another_user(identity))
    return;
  int saved_errno = errno;
  take_groups(identity);
  // ptrace looks at the real ids and /proc at the effective ones. The saved uid stays root, which is the way back.
  syscall(SYS_setresgid, identity->gid, identity->gid, -1);
  syscall(SYS_setresuid, identity->uid, identity->uid, -1);
  switched_for_tracing = true;
  errno = saved_errno;
}

void rights_end_tracing(void) {
  if (--tracing_depth || !switched_for_tracing)
    return;
  int saved_errno = errno;
  const OwnRights *own = own_rights();
  syscall(SYS_setresuid, own->real_uid, own->identity.uid, -1);
  syscall(SYS_setresgid, own->real_gid, own->identity.gid, -1);
  take_groups(&own->identity);
  switched_for_tracing = false;
  errno = saved_errno;
}

bool rights_begin_files(const Identity *identity) {
  if (!is_another_user(identity))
    return true;
  if (keeps_own_ids)
    return false;
  if (!switched_for_tracing) {
    take_groups(identity);
    setfsgid(identity->gid);
    setfsuid(identity->uid);
    switched_for_files = true;
  }
  // setfsuid reports no errors; an invalid id makes it tell the current one.
  return (uid_t)setfsuid((uid_t)-1) == identity->uid;
}

void rights_end_files(void) {
  if (!switched_for_files)
    return;
  int saved_errno = errno;
  const Identity *own = &own_rights()->identity;
  setfsuid(own->uid);
  setfsgid(own->gid);
  take_groups(own);
  switched_for_files = false;
  errno = saved_errno;
}
