#include "preload/call.h"

#include <string.h>

#include "common/system.h"
#include "common/text.h"
#include "preload/hints.h"
#include "preload/tally.h"

// Names are cached, as finding one takes a system call.
static void name_fd(SharedThread *slot, int fd, FdKind kind) {
  NamedFd *named = &thread_notes(slot)->named_fds[fd % NAMED_FD_COUNT];
  // A socket's peer changes when it connects.
  if (kind == FD_SOCKET || kind == FD_LISTENER) {
    endpoint_name_peer(slot->target, sizeof slot->target, fd);
    return;
  }
  if (named->object != fd_object(fd)) {
    endpoint_name(named->text, sizeof named->text, "/proc/self", fd, kind);
    named->object = fd_object(fd);
  }
  text_copy(slot->target, sizeof slot->target, named->text);
}

bool call_begins(SharedThread *slot, const CallName *name, Subject subject, const FrameRecord *frame) {
  const Key *key = loop_current_key(slot);
  if (!key->start_ns || thread_is_inside_a_call(slot, frame))
    return false;
  FdState state = subject.fd >= 0 ? fd_learn(subject.fd) : (FdState){.kind = subject.waits_for};
  if (state.never_waits && subject.waits_for == FD_UNKNOWN)
    return false;
  thread_unmark(slot);
  Mark *mark = &slot->mark;
  if (subject.address && (subject.address_length > sizeof(struct sockaddr_storage) ||
                          !probe_argument(subject.address, subject.address_length)))
    subject.address = NULL;
  // Naming costs system calls, and a program's start is not tallied: there, the recorder names what it samples.
  mark->has_target = subject.address || (subject.fd >= 0 && key->kind == STRETCH_ITERATION);
  if (subject.address)
    endpoint_name_address(slot->target, sizeof slot->target, subject.address, subject.address_length);
  else if (mark->has_target)
    name_fd(slot, subject.fd, state.kind);
  if (key->kind == STRETCH_FIRST)
    hints_refresh(&slot->hints);
  mark->kind = MARK_CALL;
  mark->waits_for = subject.waits_for == WAITS_FOR_LOCK ? WAITS_FOR_LOCK : state.kind;
  mark->name = *name;
  mark->fd = subject.fd;
  mark->path = (uint64_t)subject.path;
  mark->start_ns = thread_now(slot);
  thread_mark(slot, frame);
  return true;
}

void call_ends(const FrameRecord *frame, bool has_failed) {
  SharedThread *slot = thread_slot();
  if (!slot || slot->mark.frame != (uint64_t)frame)
    return;
  const Mark *mark = &slot->mark;
  // A runtime's condition waits are for its collector or its lock, not calls that the program made.
  bool is_runtimes_own = mark->waits_for == WAITS_FOR_LOCK && mark->fd < 0 && (hints_has_v8() || hints_has_python());
  if (loop_current_key(slot)->kind == STRETCH_ITERATION && !is_runtimes_own) {
    uint64_t now_ns = thread_now(slot);
    const char *target = mark->has_target ? slot->target : "";
    // A path that failed may be a bad pointer, or a secret that the program tried in case it named a file.
    if (mark->path && !has_failed)
      target = (const char *)mark->path;
    tally_add(slot, &mark->name, target, now_ns > mark->start_ns ? now_ns - mark->start_ns : 0, frame);
  }
  thread_unmark(slot);
}
