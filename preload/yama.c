#include "preload/yama.h"

#include <sys/prctl.h>

#include "common/system.h"
#include "preload/process.h"

static const uint64_t RECORDER_PATIENCE_NS = 500 * NS_PER_MS;

static bool has_chosen_early; // in a constructor that ran before ours

static bool has_own_tracer(void) {
  return settings.session.has_own_tracer == (uint64_t)SYSTEM_CALL(getpid);
}

// The kernel cannot be asked for the choice, and keeps it through an exec, so it is kept in the session.
static void remember(bool has_chosen) {
  settings.session.has_own_tracer = has_chosen ? (uint64_t)SYSTEM_CALL(getpid) : 0;
  process_pass_session_on();
}

void yama_prepare(void) {
  if (has_chosen_early)
    remember(true);
}

// Fails without Yama.
static bool name_recorder(void) {
  return !has_own_tracer() && SYSTEM_CALL(prctl, PR_SET_PTRACER, settings.session.recorder_pid) == 0;
}

void yama_name_recorder(void) {
  name_recorder();
}

long yama_set_tracer(unsigned long tracer, long (*set)(unsigned long tracer)) {
  if (!settings.is_recorded || process_is_vfork_child()) {
    long result = set(tracer);
    has_chosen_early |= !settings.is_recorded && result == 0 && tracer;
    return result;
  }
  // Yama checks /proc/PID/mem only as it is opened. A recorder that opens it now keeps the stacks of hooked calls.
  if (tracer && tracer != PR_SET_PTRACER_ANY && name_recorder() && process_join())
    session_ask(&settings.session, MESSAGE_NAMES_TRACER, RECORDER_PATIENCE_NS);
  bool had_chosen = has_own_tracer();
  remember(true); // first, or a thread that joins now could undo the choice
  long result = set(tracer);
  remember(result == 0 ? tracer != 0 : had_chosen);
  if (process_state.shared)
    name_recorder();
  return result;
}
