// Finds out whether a stop of one thread could cut short a call of another (common/interruption.h).
#pragma once

#include "common/interruption.h"
#include "record/watch/watch.h"

// What is known of one watched thread's process.
typedef struct {
  long syscall_number; // that was last found exposed
  bool is_hooked;      // then only a signal handler could cut it short, or the hook keeps stops away
  uint64_t until_ns;   // a thread that made such a call may make it again at any moment

  // Of the last check.
  bool matters;            // a stop of this thread can reach the others
  uint32_t begun_calls;    // see SharedProcess.excluding_calls_begun
  uint32_t harmless_calls; // those of them in which a thread was found asleep, where nothing can cut them short
  bool has_running_thread;
  bool is_settled;        // nothing was exposed, and only another thread's running can change that
  uint64_t others_cpu_ns; // of the process's other threads, just before
} Exposure;

typedef enum {
  EXPOSED_NOTHING,
  EXPOSED_PERHAPS, // ask again soon
  EXPOSED_CALL,
} Exposed;

// Looks at every other thread, which takes some microseconds for each, unless none has run since the last time.
// `own` is a fresh reading of the watched thread.
Exposed exposure_check(Exposure *exposure, const Watch *watch, const Schedule *own);
// Whether a hook may be in a call that excludes stops, and that the check has not found harmless. Set STOP_UNDER_WAY
// first, so that none begins.
bool exposure_has_excluding_call(const Exposure *exposure, const Watch *watch);
// The watched thread itself is in this call, outside any hook.
void exposure_note_own_call(Exposure *exposure, const Watch *watch, const SyscallState *call);
// Records the gap.
void exposure_report(const Exposure *exposure, const Watch *watch);
