#include "record/watch/sampler.h"

#include <errno.h>

#include "common/system.h"
#include "record/watch/budget.h"
#include "record/watch/calls.h"
#include "record/watch/copy.h"
#include "record/watch/exposure.h"
#include "record/watch/preempt.h"
#include "record/watch/rights.h"
#include "record/watch/stop.h"

// A sleeper that has run for less than this since its stop has only gone back into the same call.
static const uint64_t RESTART_CPU_NS = 200 * NS_PER_US;
static const uint64_t DOOR_PATIENCE_NS = 50 * NS_PER_US;
// A call that has lasted this long is not one of the brief ones.
static const uint64_t SLOW_CALL_NS = 500 * NS_PER_US;
static const uint64_t BRIEF_CALLS_MEMORY_NS = NS_PER_S;
enum { MOST_MISSES = 6 };

struct Sampler {
  Watch *watch;
  Sighting sighting; // being taken
  Exposure exposure;
  int misses; // of the sample being taken

  // The thread makes brief calls all the time, so for the rest of the stretch, but a second at most, it is sampled from
  // its own core (preempt.h).
  uint64_t brief_calls_since_ns;
  uint8_t brief_call_tries; // a bit for each of the last tries, set if a brief call spoilt it

  bool is_stopping;
  bool is_preempted;
  bool is_sighted;         // in the stop
  uint64_t stop_before_ns; // the process's last_stop_ns before this stop

  // Of the last sighting that had a stack, to tell whether the thread has moved since.
  uint32_t mark_serial;
  uint64_t turns;

  // Of the last stop, as /proc gives too few registers to unwind from, and calls a restarted sleep by another name.
  Registers stopped_registers;
  SyscallState stopped_call;
  uint64_t stopped_cpu_ns;
};

Sampler *sampler_new(Watch *watch) {
  Sampler *sampler = g_new0(Sampler, 1);
  sampler->watch = watch;
  return sampler;
}

bool sampler_is_busy(const Sampler *sampler) {
  return sampler->is_stopping;
}

bool sampler_has_missed(const Sampler *sampler) {
  return sampler->misses > 0;
}

void sampler_give_up(Sampler *sampler) {
  sampler->misses = 0;
}

static void release(const Sampler *sampler) {
  SharedThread *slot = sampler->watch->slot;
  if (atomic_exchange(&slot->hold, false) && slot->mark.frame)
    word_wake(&slot->hold);
}

static void end_stop(Sampler *sampler, bool was_seized) {
  Image *image = sampler->watch->image;
  sampler->is_stopping = false;
  if (--image->stops_under_way == 0)
    image->shared->last_stop_ns = was_seized ? monotonic_ns() : sampler->stop_before_ns;
  release(sampler);
}

void sampler_free(Sampler *sampler) {
  if (sampler->is_stopping) {
    stop_forget(sampler->watch->thread.tid);
    end_stop(sampler, true);
  }
  g_free(sampler);
}

static void drop_ended_stretches(Sampler *sampler) {
  const SharedThread *slot = sampler->watch->slot;
  for (unsigned i = 0; i < KEY_COUNT; i++)
    if (slot->keys[i].start_ns != sampler->sighting.stretches[i].start_ns)
      sampler->sighting.stretches[i].start_ns = 0;
}

static uint64_t oldest_start_ns(const Sighting *sighting) {
  uint64_t oldest_ns = UINT64_MAX;
  for (unsigned i = 0; i < KEY_COUNT; i++)
    if (sighting->stretches[i].start_ns)
      oldest_ns = MIN(oldest_ns, sighting->stretches[i].start_ns);
  return oldest_ns;
}

// Returns whether it was posted with a stack.
static bool post(Sampler *sampler) {
  Sighting *sighting = &sampler->sighting;
  sampler->misses = 0;
  sampler->watch->seen_alive_ns = sighting->time_ns;
  bool has_stack = sighting->trace || sighting->repeats;
  if (oldest_start_ns(sighting) == UINT64_MAX) {
    copy_discard(sighting->trace);
    return false;
  }
  if (sighting->trace)
    trace_decode(sighting->trace);
  if (sighting->repeats)
    budget_refund_repeat();
  else
    sampler->mark_serial = sampler->turns = 0;
  sighting->is_missed |= !has_stack && journal_is_behind();
  journal_post_sighting(sampler->watch->journal, sighting);
  return has_stack;
}

static void sight_without_stack(Sampler *sampler) {
  Sighting *sighting = &sampler->sighting;
  if (sighting->state != THREAD_RUNNABLE)
    sighting->call.cause = sighting->state == THREAD_STOPPED ? CAUSE_STOPPED : CAUSE_UNKNOWN;
  drop_ended_stretches(sampler);
  post(sampler);
}

// The thread was not found where a stack can be had. The sample is drawn afresh, and in the end goes without a stack.
static void miss(Sampler *sampler) {
  if (++sampler->misses <= MOST_MISSES)
    return;
  sampler->sighting.is_missed = true;
  sight_without_stack(sampler);
}

// A pause from the thread's own core lasts longer on a busy machine, so it takes several such tries to begin them.
static void note_try(Sampler *sampler, bool has_met_brief_call) {
  enum { ENOUGH_OF_EIGHT = 3 };
  if (sampler->is_preempted)
    return;
  sampler->brief_call_tries = (uint8_t)(sampler->brief_call_tries << 1 | has_met_brief_call);
  if (has_met_brief_call && __builtin_popcount(sampler->brief_call_tries) >= ENOUGH_OF_EIGHT)
    sampler->brief_calls_since_ns = monotonic_ns();
}

// Returns false when the call ended before its stack was had.
static bool copy_in_hook(Sampler *sampler, const Mark *mark) {
  Watch *watch = sampler->watch;
  Sighting *sighting = &sampler->sighting;
  if (mark->kind == MARK_WAIT)
    sighting->stretches[watch->slot->current % KEY_COUNT].start_ns = 0;
  sighting->repeats = sampler->mark_serial && sampler->mark_serial == mark->serial;
  sighting->trace = sighting->repeats ? NULL : copy_stack_above_hook(sampler->watch, mark->frame);
  sighting->call = calls_from_mark(watch, mark, oldest_start_ns(sighting));
  if (!copy_mark_holds(watch->slot, mark)) {
    copy_discard(g_steal_pointer(&sighting->trace));
    sighting->repeats = false;
    sighting->call = (Call){.cause = CAUSE_CPU};
    return false;
  }
  sighting->time_ns = monotonic_ns(); // the call may have begun since the first reading
  drop_ended_stretches(sampler);
  return true;
}

static bool sight_in_hook(Sampler *sampler, const Mark *mark) {
  if (!copy_in_hook(sampler, mark))
    return false;
  if (post(sampler))
    sampler->mark_serial = mark->serial;
  return true;
}

// A stop that meets a restarted sleep learns nothing new of the call.
static void name_restarted_call(const Sampler *sampler, SyscallState *call) {
  if (call->number == SYS_restart_syscall && call->sp == sampler->stopped_call.sp)
    *call = sampler->stopped_call;
}

// A thread that runs on while it is being stopped is held at the next hook, or stops as it leaves its next system call.
// To take that stack would blame the call for the computing before it. A slow stop was in its call all along.
static bool has_run_on_to_a_call(const Sampler *sampler, const SyscallState *call) {
  const Sighting *sighting = &sampler->sighting;
  return sampler->watch->slot->mark.frame ||
         (call->number >= 0 && sighting->state == THREAD_RUNNABLE && !sampler->is_preempted &&
          monotonic_ns() < sighting->time_ns + SLOW_CALL_NS);
}

static void copy_in_code(Sampler *sampler, const Registers *registers, SyscallState call) {
  name_restarted_call(sampler, &call);
  sampler->stopped_registers = *registers;
  sampler->stopped_call = call;
  sampler->stopped_cpu_ns = sampler->sighting.schedule.cpu_ns;
  sampler->is_sighted = true;
  sampler->sighting.time_ns = monotonic_ns();
  drop_ended_stretches(sampler);
  if (oldest_start_ns(&sampler->sighting) != UINT64_MAX)
    sampler->sighting.trace = copy_stack(sampler->watch, registers, false);
}

static void copy_in_stop(void *context, const ThreadRegisters *thread_registers) {
  Sampler *sampler = context;
  Registers registers = {.known = (1ULL << REGISTER_COUNT) - 1};
  registers_in_dwarf_order(thread_registers, registers.values);
  SyscallState call = {.sp = registers.values[REGISTER_SP], .pc = registers.values[REGISTER_PC]};
  call.number = registers_syscall(thread_registers, call.arguments);
  bool has_run_on = has_run_on_to_a_call(sampler, &call);
  note_try(sampler, has_run_on);
  if (!has_run_on && !calls_is_librarys_own(sampler->watch, &call))
    copy_in_code(sampler, &registers, call);
}

// A stop that was slow in coming found the thread in the kernel or waiting for a core, which was no doing of ours.
static uint64_t time_held_ns(const Sampler *sampler, uint64_t stop_ns) {
  const Schedule *before = &sampler->sighting.schedule;
  Schedule after = stop_ns > PROMPT_STOP_NS ? procfs_schedule(&sampler->watch->thread) : (Schedule){0};
  if (!after.time_ns)
    return stop_ns;
  uint64_t runnable_ns = after.cpu_ns - before->cpu_ns + after.runqueue_ns - before->runqueue_ns;
  return stop_ns - MIN(stop_ns, runnable_ns);
}

// Every stop counts against the stretches, whether or not it gave a sample.
static void count_pause(Sampler *sampler, uint64_t pause_ns) {
  for (unsigned i = 0; i < KEY_COUNT; i++) {
    sampler->watch->followed[i].stretch.stops_ns += pause_ns;
    sampler->sighting.stretches[i].stops_ns += pause_ns;
  }
  if (sampler->sighting.state == THREAD_RUNNABLE)
    budget_charge_pause(time_held_ns(sampler, pause_ns));
}

static void post_after_stop(void *context, uint64_t pause_ns) {
  Sampler *sampler = context;
  Sighting *sighting = &sampler->sighting;
  end_stop(sampler, true);
  count_pause(sampler, pause_ns);
  if (!sampler->is_sighted) {
    miss(sampler);
    return;
  }
  sighting->call =
      calls_from_syscall(sampler->watch, &sampler->stopped_call, sighting->state, oldest_start_ns(sighting));
  post(sampler);
}

// With `hold` set, a hook waits before it makes its call, so a thread that is in none now cannot be stopped in one. An
// exec, or a call that excludes stops, sets its flag and then reads last_stop_ns, so one of the two sides sees the
// other.
static bool is_safe_to_stop(void *context) {
  const Sampler *sampler = context;
  const SharedThread *slot = sampler->watch->slot;
  const SharedProcess *shared = sampler->watch->image->shared;
  return slot->hold && !slot->mark.frame && !slot->excludes_stops && !shared->exec_ns && !shared->forbids_stops &&
         !exposure_has_excluding_call(&sampler->exposure, sampler->watch);
}

// Returns 0 or an errno, as stop_begin does.
static int begin_stop(Sampler *sampler) {
  Watch *watch = sampler->watch;
  Image *image = watch->image;
  sampler->is_stopping = true;
  sampler->is_sighted = false;
  uint64_t before_ns = atomic_exchange(&image->shared->last_stop_ns, STOP_UNDER_WAY);
  sampler->stop_before_ns = image->stops_under_way++ ? monotonic_ns() : before_ns;
  watch->slot->hold = true;
  int error = stop_begin(image->target, watch->thread.tid,
                         (StopHandler){is_safe_to_stop, copy_in_stop, post_after_stop, sampler});
  if (error == EBUSY && watch->slot->mark.frame)
    note_try(sampler, true);
  if (error)
    end_stop(sampler, false);
  if (error == EBUSY)
    miss(sampler);
  return error == EBUSY ? 0 : error;
}

// The sample is wherever the thread is when it loses its core.
static int sight_from_its_core(Sampler *sampler) {
  sampler->is_preempted = preempt(&sampler->watch->thread);
  Mark mark;
  if (!copy_mark(sampler->watch->slot, &mark))
    return begin_stop(sampler);
  if (!sight_in_hook(sampler, &mark))
    miss(sampler);
  return 0;
}

static bool makes_brief_calls(const Sampler *sampler) {
  const Sighting *sighting = &sampler->sighting;
  return sighting->state == THREAD_RUNNABLE && oldest_start_ns(sighting) <= sampler->brief_calls_since_ns &&
         sighting->time_ns < sampler->brief_calls_since_ns + BRIEF_CALLS_MEMORY_NS;
}

// Returns false when the thread may not be stopped.
static bool sight_in_stop(Sampler *sampler) {
  Watch *watch = sampler->watch;
  Image *image = watch->image;
  if (rights()->stop_barred || !image->tracer) {
    image_note_loss(image, image->tracer ? LOSS_RUNNING_STACKS : LOSS_ALL_STACKS, EPERM);
    return false;
  }
  Exposed exposed = exposure_check(&sampler->exposure, watch, &sampler->sighting.schedule);
  if (exposed) {
    if (sampler->sighting.state != THREAD_RUNNABLE) // a sleeper's stack can be had without a stop
      return false;
    if (exposed == EXPOSED_PERHAPS)
      miss(sampler);
    else
      exposure_report(&sampler->exposure, watch);
    return exposed == EXPOSED_PERHAPS;
  }
  sampler->sighting.time_ns = monotonic_ns();
  int error = makes_brief_calls(sampler) ? sight_from_its_core(sampler) : begin_stop(sampler);
  ThreadState state;
  if (error && procfs_state(&watch->thread, &state, &(uint64_t){0}))
    image_note_loss(image, procfs_has_tracer(&watch->thread) ? LOSS_TO_DEBUGGER : LOSS_RUNNING_STACKS, error);
  return !error;
}

static bool is_where_it_was_stopped(const Sampler *sampler, const SyscallState *call) {
  return call->sp == sampler->stopped_call.sp && call->pc == sampler->stopped_call.pc &&
         sampler->sighting.schedule.cpu_ns - sampler->stopped_cpu_ns < RESTART_CPU_NS;
}

static void sight_asleep(Sampler *sampler, SyscallState *call) {
  Watch *watch = sampler->watch;
  Sighting *sighting = &sampler->sighting;
  uint64_t turns = sighting->schedule.turns;
  Registers registers =
      is_where_it_was_stopped(sampler, call) ? sampler->stopped_registers : copy_some_registers(call->pc, call->sp);
  name_restarted_call(sampler, call);
  sighting->repeats = turns && turns == sampler->turns;
  sighting->trace = sighting->repeats ? NULL : copy_stack(sampler->watch, &registers, false);
  sighting->call = calls_from_syscall(watch, call, sighting->state, oldest_start_ns(sighting));
  if (procfs_schedule(&watch->thread).turns != turns) {
    copy_discard(g_steal_pointer(&sighting->trace));
    sighting->repeats = false;
    miss(sampler);
    return;
  }
  drop_ended_stretches(sampler);
  if (post(sampler))
    sampler->turns = turns;
}

// For a call too brief to copy a stack in, where the thread may not be stopped: holds it at the door of its next, if
// that is made from the same place. Otherwise the call alone is known.
static void sight_at_door(Sampler *sampler, const Mark *missed) {
  SharedThread *slot = sampler->watch->slot;
  slot->hold = true;
  Mark mark;
  for (uint64_t end_ns = monotonic_ns() + DOOR_PATIENCE_NS; !copy_mark(slot, &mark) && monotonic_ns() < end_ns;) {
  }
  bool is_sighted = mark.frame == missed->frame && !memcmp(&mark.name, &missed->name, sizeof mark.name) &&
                    copy_in_hook(sampler, &mark);
  release(sampler);
  if (!is_sighted) {
    Mark ended = {.kind = missed->kind, .waits_for = missed->waits_for, .name = missed->name, .fd = -1};
    sampler->sighting.call = calls_from_mark(sampler->watch, &ended, oldest_start_ns(&sampler->sighting));
    drop_ended_stretches(sampler);
  }
  post(sampler);
}

static void sight_outside_hooks(Sampler *sampler) {
  Watch *watch = sampler->watch;
  SyscallState call;
  if (!procfs_syscall(&watch->thread, &call)) {
    image_note_loss(watch->image, LOSS_ALL_STACKS, errno);
    sight_without_stack(sampler);
    return;
  }
  if (call.is_running)
    sampler->sighting.state = THREAD_RUNNABLE;
  else if (sampler->sighting.state == THREAD_RUNNABLE)
    sampler->sighting.state = THREAD_ASLEEP;
  if (calls_is_librarys_own(watch, &call)) {
    miss(sampler);
    return;
  }
  if (sampler->sighting.state == THREAD_ASLEEP)
    exposure_note_own_call(&sampler->exposure, watch, &call);
  bool wants_stop = call.is_running || (calls_survives_stop(call.number) && !is_where_it_was_stopped(sampler, &call));
  if (wants_stop && sight_in_stop(sampler))
    return;
  if (call.is_running)
    sight_without_stack(sampler);
  else
    sight_asleep(sampler, &call);
}

// Among brief calls, a look that happens to find one is not used: that would give the calls two chances.
static void sight(Sampler *sampler) {
  Mark mark;
  if (!copy_mark(sampler->watch->slot, &mark)) {
    sight_outside_hooks(sampler);
    return;
  }
  bool may_be_brief = makes_brief_calls(sampler) && sampler->sighting.time_ns < mark.start_ns + SLOW_CALL_NS;
  if (!may_be_brief && sight_in_hook(sampler, &mark))
    return;
  if (!may_be_brief)
    note_try(sampler, true);
  if (sampler->sighting.state != THREAD_RUNNABLE)
    miss(sampler);
  else if (!sight_in_stop(sampler) && !(may_be_brief && sight_in_hook(sampler, &mark)))
    sight_at_door(sampler, &mark);
}

void sampler_take_sighting(Sampler *sampler, const Stretch stretches[KEY_COUNT]) {
  Watch *watch = sampler->watch;
  Sighting *sighting = &sampler->sighting;
  *sighting = (Sighting){.time_ns = monotonic_ns(), .call.cause = CAUSE_CPU};
  sampler->is_preempted = false;
  memcpy(sighting->stretches, stretches, sizeof sighting->stretches);
  if (watch->image->shared->exec_ns || !procfs_state(&watch->thread, &sighting->state, &sighting->major_faults)) {
    sampler->misses = 0;
    return;
  }
  sighting->schedule = procfs_schedule(&watch->thread);
  sighting->schedule.throttles = image_throttles(watch->image, sighting->time_ns);
  sighting->batch = watch->slot->ready > 1 ? watch->slot->sources + 1ULL : 0;
  if (sighting->state == THREAD_STOPPED)
    sight_without_stack(sampler);
  else
    sight(sampler);
}
