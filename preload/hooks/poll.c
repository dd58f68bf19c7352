// Waits on a set of fds. Such a wait is a loop's when the set holds an fd that a loop is woken through, or its caller
// is a loop library; any other is a blocking call.
#include <dlfcn.h>
#include <link.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/select.h>

#include "common/system.h"
#include "common/text.h"
#include "preload/call.h"
#include "preload/hints.h"

typedef struct {
  const struct pollfd *polled;
  const fd_set *readable;
  const fd_set *writable;
  size_t size;
} FdSet;

typedef enum { CALLER_UNKNOWN, CALLER_LOOP, CALLER_CLIENT } CallerKind;

static const struct {
  const char *prefix;
  CallerKind kind;
} CALLERS[] = {
    {"libevent", CALLER_LOOP},
    {"libev.", CALLER_LOOP},
    {"libglib-", CALLER_LOOP},
    {"libcurl", CALLER_CLIENT}, // polls a socket pair of its own
};

static CallerKind classify_caller(const FrameRecord *frame) {
  struct dl_find_object found;
  if (_dl_find_object((void *)frame->return_address, &found) != 0)
    return CALLER_UNKNOWN;
  const char *module = text_base_name(found.dlfo_link_map->l_name);
  for (size_t i = 0; i < sizeof CALLERS / sizeof *CALLERS; i++)
    if (text_starts_with(module, CALLERS[i].prefix))
      return CALLERS[i].kind;
  return CALLER_UNKNOWN;
}

// Not FD_ISSET, as a set may be larger than an fd_set.
static bool has_bit(const fd_set *set, size_t fd) {
  return set && ((const unsigned char *)set)[fd / CHAR_BIT] >> fd % CHAR_BIT & 1;
}

// The fd at a place in the set, if it is watched for reading; otherwise -1.
static int readable_at(const FdSet *set, size_t at) {
  if (set->polled)
    return set->polled[at].events & POLLIN ? set->polled[at].fd : -1;
  return has_bit(set->readable, at) ? (int)at : -1;
}

static bool holds(const FdSet *set, int fd) {
  if (!set->polled)
    return (size_t)fd < set->size && has_bit(set->readable, (size_t)fd);
  for (size_t at = 0; at < set->size; at++)
    if (set->polled[at].fd == fd)
      return true;
  return false;
}

// The fd at a place in the set, or a negative number.
static int fd_at(const FdSet *set, size_t at) {
  if (set->polled)
    return set->polled[at].fd;
  return has_bit(set->readable, at) || has_bit(set->writable, at) ? (int)at : -1;
}

static int first_fd(const FdSet *set) {
  for (size_t at = 0; at < set->size; at++)
    if (fd_at(set, at) >= 0)
      return fd_at(set, at);
  return -1;
}

static const void *memory_of(const FdSet *set) {
  return set->polled ? (const void *)set->polled : set->readable;
}

static bool can_be_read(const FdSet *set) {
  if (set->polled)
    return probe_argument(set->polled, set->size * sizeof *set->polled);
  size_t size = (set->size + CHAR_BIT - 1) / CHAR_BIT;
  return (set->readable || set->writable) && (!set->readable || probe_argument(set->readable, size)) &&
         (!set->writable || probe_argument(set->writable, size));
}

// A server leaves its listener out of the set while it is full, and a compiler may give that case a call of its own.
// Python makes every poll from the same place.
static bool is_same_site(SharedThread *slot, const FdSet *set, const FrameRecord *frame) {
  const ThreadNotes *notes = thread_notes(slot);
  return notes->poll_frame == frame && !hints_has_python() &&
         (notes->poll_return_address == frame->return_address || (memory_of(set) && notes->poll_set == memory_of(set)));
}

// A thread beside the main one that is woken through one fd, and has no other to serve, waits for jobs.
static bool awaits_jobs(const FdSet *set, int fd, const FrameRecord *frame) {
  for (size_t at = 0; at < set->size; at++) {
    int other = fd_at(set, at);
    if (other >= 0 && other != fd)
      return false;
  }
  return fd_state(fd).kind != FD_LISTENER && !hints_has_python() && classify_caller(frame) != CALLER_LOOP &&
         SYSTEM_CALL(gettid) != SYSTEM_CALL(getpid);
}

static uint64_t find_known_object(SharedThread *slot, const FdSet *set, const FrameRecord *frame) {
  for (const Key *key = slot->keys; key < slot->keys + KEY_COUNT; key++) {
    int fd = object_fd(key->object);
    if (key->rank == RANK_POLL && key->object == fd_object(fd) && fd >= 0 && holds(set, fd))
      return key->object;
  }
  const Key *current = loop_current_key(slot);
  return current->rank == RANK_POLL && (thread_notes(slot)->poll_has_no_site || is_same_site(slot, set, frame))
             ? current->object
             : 0;
}

// Returns 0 when the wait is no loop's.
static uint64_t find_object(const FdSet *set, const FrameRecord *frame) {
  SharedThread *slot = thread_slot();
  uint64_t known = slot ? find_known_object(slot, set, frame) : 0;
  if (known || !settings.is_recorded)
    return known;
  if (thread_is_named_a_loop())
    return OBJECT_WITHOUT_FD;
  for (size_t at = 0; at < set->size; at++) {
    int fd = readable_at(set, at);
    if (fd >= 0 && fd_wakes_a_loop(fd))
      return classify_caller(frame) == CALLER_CLIENT || awaits_jobs(set, fd, frame) ? 0 : fd_object(fd);
  }
  return classify_caller(frame) == CALLER_LOOP ? OBJECT_WITHOUT_FD : 0;
}

typedef struct {
  Key *key;
  bool is_timed;
} Poll;

static Poll poll_begins(FdSet set, bool sleeps, const CallName *name, const FrameRecord *frame) {
  if (!can_be_read(&set))
    set = (FdSet){0};
  uint64_t object = find_object(&set, frame);
  Key *key = object ? loop_wait_begins((Wait){object, RANK_POLL, sleeps, name, frame}) : NULL;
  SharedThread *slot = thread_slot();
  if (key && slot && is_same_site(slot, &set, frame)) {
    thread_notes(slot)->poll_has_no_site = false;
  } else if (key && slot) {
    thread_notes(slot)->poll_set = memory_of(&set);
    thread_notes(slot)->poll_frame = frame;
    thread_notes(slot)->poll_return_address = frame->return_address;
    thread_notes(slot)->poll_is_hand_written = !hints_has_python() && classify_caller(frame) == CALLER_UNKNOWN;
  }
  if (key || !slot || !sleeps)
    return (Poll){.key = key};
  int fd = first_fd(&set);
  Subject subject = {.waits_for = fd < 0 ? WAITS_FOR_TIME : FD_EVENT, .fd = fd};
  return (Poll){.is_timed = call_begins(slot, name, subject, frame)};
}

#define POLLS(name, label, set, sleeps, parameters, arguments)                                                         \
  HOOK(int, name, parameters) {                                                                                        \
    static const CallName wait_name = {label};                                                                         \
    bool may_sleep = sleeps;                                                                                           \
    Poll begun = poll_begins(set, may_sleep, &wait_name, HOOK_FRAME);                                                  \
    int ready = PASS_ON(name, arguments);                                                                              \
    loop_wait_ends(begun.key, ready, may_sleep);                                                                       \
    if (begun.is_timed)                                                                                                \
      call_ends(HOOK_FRAME, false);                                                                                    \
    return ready;                                                                                                      \
  }

// The kernel refuses more than the limit on open files, without reading the set.
enum { LARGEST_SET = 1 << 20 };
#define POLLED ((FdSet){.polled = fds, .size = count <= LARGEST_SET ? count : 0})
// Programs pass the limit on open files with a set of the usual size, and the kernel reads only what is open.
#define SELECTED                                                                                                       \
  ((FdSet){.readable = readable, .writable = writable, .size = count < 0 ? 0 : count < FD_SETSIZE ? count : FD_SETSIZE})

typedef const struct timespec *Timeout;

// clang-format off
POLLS(poll, "poll", POLLED, timeout_ms != 0, (struct pollfd *fds, nfds_t count, int timeout_ms),
      (fds, count, timeout_ms))
POLLS(__poll_chk, "poll", POLLED, timeout_ms != 0, (struct pollfd *fds, nfds_t count, int timeout_ms, size_t room),
      (fds, count, timeout_ms, room))
POLLS(ppoll, "ppoll", POLLED, WAIT_SLEEPS(timeout, tv_nsec),
      (struct pollfd *fds, nfds_t count, Timeout timeout, const sigset_t *mask), (fds, count, timeout, mask))
POLLS(__ppoll_chk, "ppoll", POLLED, WAIT_SLEEPS(timeout, tv_nsec),
      (struct pollfd *fds, nfds_t count, Timeout timeout, const sigset_t *mask, size_t room),
      (fds, count, timeout, mask, room))
POLLS(select, "select", SELECTED, WAIT_SLEEPS(timeout, tv_usec),
      (int count, fd_set *readable, fd_set *writable, fd_set *failed, struct timeval *timeout),
      (count, readable, writable, failed, timeout))
POLLS(pselect, "pselect", SELECTED, WAIT_SLEEPS(timeout, tv_nsec),
      (int count, fd_set *readable, fd_set *writable, fd_set *failed, Timeout timeout, const sigset_t *mask),
      (count, readable, writable, failed, timeout, mask))
// clang-format on
