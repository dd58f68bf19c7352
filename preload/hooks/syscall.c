// libc's syscall(). Rust parks through it, libev waits on a ring through it, and libuv closes and copies through it.
#include <linux/futex.h>
#include <linux/io_uring.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>

#include "common/text.h"
#include "preload/hooks/descriptors.h"
#include "preload/hooks/execs.h"
#include "preload/hooks/ring.h"
#include "preload/mend.h"
#include "preload/park.h"
#include "preload/pool/hooks.h"
#include "preload/sandbox.h"
#include "preload/wipe.h"

static bool is_futex_wait(long operation) {
  return (operation & FUTEX_CMD_MASK) == FUTEX_WAIT || (operation & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET;
}

// What a transfer is made on. It is skipped where it cannot be cut short.
static Subject subject_of(long number, long a, long b, long c) {
  if (number == SYS_getrandom)
    return unless(b <= WHOLE_RANDOM_BYTES, waiting_for(FD_UNKNOWN));
  return on_fd((int)(number == SYS_splice || number == SYS_copy_file_range ? c : a));
}

// No stop may land in the call, so its stack has to come from the hook.
static bool transfer_begins(const Interruption *call, Subject subject, const FrameRecord *frame) {
  SharedThread *slot = thread_slot();
  CallName name = {""};
  text_copy(name.text, sizeof name.text, call->name);
  return slot && call_begins(slot, &name, subject, frame);
}

HOOK(long, syscall, (long number, long a, long b, long c, long d, long e, long f)) {
#define CALL REAL(syscall)(number, a, b, c, d, e, f)
#define UNSTOPPED_CALL UNSTOPPED(syscall, (number, a, b, c, d, e, f))
  if (number == SYS_futex)
    return is_futex_wait(b) ? PARKED("futex", CALL) : CALL;
  if (number == SYS_statx)
    return TIMED("stat", on_path((const char *)b), result < 0, CALL);
  if (number == SYS_io_uring_enter) {
    Key *key = d & IORING_ENTER_GETEVENTS ? ring_wait_begins((int)a, (unsigned)c, HOOK_FRAME) : NULL;
    long outcome =
        key ? UNSTOPPED_CALL : TIMED("io_uring_enter", unless(b == c, waiting_for(FD_EVENT)), false, UNSTOPPED_CALL);
    loop_wait_ends(key, 1, true);
    return outcome;
  }
  if (number == SYS_epoll_wait || number == SYS_epoll_pwait || number == SYS_epoll_pwait2) {
    static const CallName wait_name = {"epoll_wait"};
    bool sleeps = number == SYS_epoll_pwait2 ? WAIT_SLEEPS((const struct timespec *)d, tv_nsec) : (int)d != 0;
    Key *key = loop_wait_begins((Wait){fd_object((int)a), RANK_EPOLL, sleeps, &wait_name, HOOK_FRAME});
    long ready = UNSTOPPED_CALL;
    loop_wait_ends(key, (int)ready, sleeps);
    return ready;
  }
  if (number == SYS_execve || number == SYS_execveat)
    return exec_by_number(REAL(syscall), number, a, b, c, d, e);
  if (number == SYS_io_uring_setup)
    return pool_note_ring(CALL, (const struct io_uring_params *)b);
  // Libraries probe for seccomp with a NULL filter, and for strict mode with flags that it refuses.
  if (number == SYS_seccomp && (a == SECCOMP_SET_MODE_FILTER ? c != 0 : a == SECCOMP_SET_MODE_STRICT && !b))
    sandbox_note_filter((const struct sock_fprog *)c);
  if (number == SYS_prctl && (a == PR_SET_SECCOMP || a == PR_SET_PTRACER))
    return prctl((int)a, b, c, d, e); // the hook
  if (number == SYS_fork || number == SYS_clone || number == SYS_clone3)
    return wipe_after_system_call(number, a, CALL);
  if (number == SYS_close || (number == SYS_close_range && !(unsigned)c)) {
    bool lingers = number == SYS_close && fd_state((int)a).lingers;
    descriptors_forget((unsigned)a, (unsigned)(number == SYS_close ? a : b));
    return lingers ? UNSTOPPED_CALL : CALL;
  }
  const Interruption *call = interruption_of(number);
  if (call->cut == CUT_WAIT)
    return UNSTOPPED_CALL;
  Subject subject = unless(call->cut == CUT_NEVER, subject_of(number, a, b, c));
  if (subject.is_skipped)
    return CALL;
  bool is_timed = transfer_begins(call, subject, HOOK_FRAME);
  long outcome = UNSTOPPED_CALL;
  if (is_timed)
    call_ends(HOOK_FRAME, false);
  return outcome;
#undef UNSTOPPED_CALL
#undef CALL
}
