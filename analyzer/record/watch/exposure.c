#include "record/watch/exposure.h"

#include <signal.h>

#include "common/settings.h"
#include "common/system.h"
#include "record/scribe/scribe.h"
#include "record/watch/calls.h"

static const uint64_t MEMORY_NS = NS_PER_S;
enum { MANY_THREADS = 200 };

static const uint64_t IGNORED_BY_DEFAULT =
    SIGNAL_BIT(SIGCHLD) | SIGNAL_BIT(SIGCONT) | SIGNAL_BIT(SIGURG) | SIGNAL_BIT(SIGWINCH);
// The kernel or libc sends these to one thread, never to the process.
static const uint64_t FOR_ONE_THREAD = SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(SIGABRT) |
                                       SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGFPE) | SIGNAL_BIT(SIGSEGV) |
                                       SIGNAL_BIT(SIGPIPE) | SIGNAL_BIT(SIGXFSZ) | SIGNAL_BIT(SIGSYS) | SIGNAL_BIT(32) |
                                       SIGNAL_BIT(33);
// Every Node and Python process handles these, and they come once, to end it.
static const uint64_t ENDING = SIGNAL_BIT(SIGINT) | SIGNAL_BIT(SIGTERM);

// Of the call that a thread with this stack pointer is in.
static GuardKind guard_of(const Watch *watch, uint64_t sp) {
  enum { SMALLEST_PAGE = 4096 };
  uint64_t words[GUARD_REACH / sizeof(uint64_t)];
  size_t size = sizeof words;
  Target *target = watch->image->target;
  // The stack may end within reach.
  if (!watch->image->tracer || (!target_read(target, sp, words, size) &&
                                !target_read(target, sp, words, size = MIN(size, SMALLEST_PAGE - sp % SMALLEST_PAGE))))
    return GUARD_NONE;
  for (size_t i = 0; i < size / sizeof *words; i++) {
    uint64_t kind = words[i] - guard_word(sp + i * sizeof *words, GUARD_NONE);
    if (kind > GUARD_NONE && kind <= GUARD_EXCLUDES)
      return (GuardKind)kind;
  }
  return GUARD_NONE;
}

static bool can_be_cut_short(const Watch *watch, const SyscallState *call) {
  Cut cut = interruption_of(call->number)->cut;
  return cut == CUT_RECEIVE ? calls_fd_kind(watch, (int)call->arguments[0]) == FD_SOCKET : cut != CUT_NEVER;
}

// A hook mends what an ignored signal does, but a call that a handler has interrupted must return.
static bool can_be_reached(const ProcThread *thread, const SyscallState *call, GuardKind guard) {
  ThreadSignals signals;
  if (!procfs_signals(thread, &signals))
    return false;
  uint64_t waking =
      guard == GUARD_FINISHES ? signals.handled & ~ENDING : signals.handled | signals.ignored | IGNORED_BY_DEFAULT;
  return waking & ~FOR_ONE_THREAD & ~signals.blocked &&
         (!signals.is_uninterruptible || interruption_of(call->number)->cut == CUT_COPY);
}

static void remember(Exposure *exposure, long syscall_number, GuardKind guard, uint64_t until_ns) {
  if (until_ns < exposure->until_ns)
    return;
  exposure->syscall_number = syscall_number;
  exposure->is_hooked = guard != GUARD_NONE;
  exposure->until_ns = until_ns;
}

static Exposed check_thread(Exposure *exposure, const Watch *watch, pid_t tid) {
  ProcThread thread = {watch->thread.target, watch->thread.process_fd, tid};
  SyscallState call;
  if (tid == watch->thread.tid || !procfs_syscall(&thread, &call))
    return EXPOSED_NOTHING;
  exposure->has_running_thread |= call.is_running;
  if (interruption_of(call.number)->cut == CUT_NEVER)
    return EXPOSED_NOTHING;
  GuardKind guard = guard_of(watch, call.sp);
  bool is_safe = guard == GUARD_REPEATS || !can_be_cut_short(watch, &call);
  exposure->is_settled &= is_safe; // any thread may add a handler
  if (is_safe || !can_be_reached(&thread, &call, guard)) {
    exposure->harmless_calls += guard == GUARD_EXCLUDES;
    return EXPOSED_NOTHING;
  }
  // The thread may have left the call, and its guard, while it was being read.
  SyscallState again;
  if (guard == GUARD_NONE && (!procfs_syscall(&thread, &again) || again.is_running || again.sp != call.sp ||
                              again.pc != call.pc || guard_of(watch, call.sp) != GUARD_NONE))
    return EXPOSED_PERHAPS;
  remember(exposure, call.number, guard, monotonic_ns() + (guard == GUARD_EXCLUDES ? 0 : MEMORY_NS));
  return EXPOSED_CALL;
}

// The kernel addresses a process's signals to its first thread, and a SIGCHLD to the thread that made the child. A stop
// of any other thread changes nothing for them.
static bool receives_signals(const Watch *watch) {
  return watch->thread.tid == watch->image->member->pid || procfs_may_have_children(&watch->thread);
}

static Exposed check_threads(Exposure *exposure, const Watch *watch) {
  Exposed worst = EXPOSED_NOTHING;
  uint64_t start_ns = monotonic_ns();
  g_autoptr(GArray) tids = procfs_threads(watch->thread.process_fd);
  target_assume_rights(watch->image->target);
  for (guint i = 0; i < tids->len && worst != EXPOSED_CALL; i++) {
    Exposed exposed = check_thread(exposure, watch, g_array_index(tids, pid_t, i));
    worst = MAX(worst, exposed);
  }
  target_restore_rights(watch->image->target);
  if (tids->len > MANY_THREADS && monotonic_ns() - start_ns > scribe_threshold_ns() / 2)
    scribe_post_gap(&(GapRecord){GAP_DETAIL, account_name(watch->image->account), "short blocks may have no stack",
                                 "each pause waits for a look at all other threads, and there are hundreds",
                                 "Raise " SETTING_THRESHOLD ", or use fewer threads."});
  return worst;
}

// 0 when it cannot be read. Both counters hold the same sum for the watched thread.
static uint64_t read_others_cpu_ns(const Watch *watch, const Schedule *own) {
  enum { SCHEDULER_CLOCK = 2 }; // the id that clock_getcpuclockid gives, without its system call
  uint64_t all_ns =
      own->time_ns ? clock_ns((clockid_t)(~(unsigned)watch->image->member->pid << 3 | SCHEDULER_CLOCK)) : 0;
  return all_ns > own->cpu_ns ? all_ns - own->cpu_ns : 0;
}

Exposed exposure_check(Exposure *exposure, const Watch *watch, const Schedule *own) {
  if (exposure->until_ns == UINT64_MAX)
    return EXPOSED_CALL;
  exposure->matters = receives_signals(watch);
  uint32_t begun_calls = watch->image->shared->excluding_calls_begun;
  uint64_t others_cpu_ns = exposure->matters ? read_others_cpu_ns(watch, own) : 0;
  bool is_as_before =
      exposure->is_settled && others_cpu_ns && others_cpu_ns == exposure->others_cpu_ns && !exposure->harmless_calls;
  exposure->begun_calls = begun_calls;
  exposure->others_cpu_ns = others_cpu_ns;
  exposure->harmless_calls = 0;
  exposure->has_running_thread = is_as_before; // one may have woken just now
  exposure->is_settled = true;
  Exposed exposed = exposure->matters && !is_as_before ? check_threads(exposure, watch) : EXPOSED_NOTHING;
  exposure->is_settled &= is_as_before || (!exposed && !exposure->has_running_thread);
  return monotonic_ns() < exposure->until_ns ? EXPOSED_CALL : exposed;
}

bool exposure_has_excluding_call(const Exposure *exposure, const Watch *watch) {
  uint32_t ended = watch->image->shared->excluding_calls_ended;
  uint32_t begun = watch->image->shared->excluding_calls_begun;
  if (!exposure->matters || begun == ended)
    return false;
  return begun != exposure->begun_calls || (exposure->has_running_thread && begun - ended > exposure->harmless_calls);
}

// libc's own transfers, such as stdio's, go on after a short result. Nothing tells when the program's next one comes.
void exposure_note_own_call(Exposure *exposure, const Watch *watch, const SyscallState *call) {
  Cut cut = interruption_of(call->number)->cut;
  if ((cut == CUT_SEND || cut == CUT_COPY) && guard_of(watch, call->sp) == GUARD_NONE &&
      procfs_is_outside_libc(&watch->thread, call))
    remember(exposure, call->number, GUARD_NONE, UINT64_MAX);
}

void exposure_report(const Exposure *exposure, const Watch *watch) {
  bool is_own = exposure->until_ns == UINT64_MAX;
  g_autofree char *why = g_strdup_printf(
      "a pause could have cut short %s's %s%s", is_own ? "the loop" : "another thread",
      interruption_of(exposure->syscall_number)->name, exposure->is_hooked ? "" : ", which no hook covers");
  scribe_post_gap(&(GapRecord){GAP_DETAIL, account_name(watch->image->account),
                               "no stack was taken while the loop was computing", why,
                               is_own ? "Make that call through libc, or on a non-blocking fd."
                                      : "Block all signals in that thread, or have the other end keep up with it."});
}
