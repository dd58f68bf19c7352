// Finds out whether a stop of one thread could cut short a call of another (common/interruption.h).
#pragma once

#include "common/interruption.h"
#include "record/watch/watch.h"

// What is known of one watched thread's process.
typedef struct {
  long syscall_number; // that was last found exposed
  bool is_hooked;      // then only a signal handler could cut it short, or the hook keeps stops away
  uint64_t until_ns;   // a thread that made such a call may make it again at any moment
} Exposure;

typedef enum {
  EXPOSED_NOTHING,
  EXPOSED_PERHAPS, // a thread that runs may be in such a call: ask again soon
  EXPOSED_CALL,
} Exposed;

// Set STOP_UNDER_WAY first, so that hooks begin no call that they cannot mend.
Exposed exposure_check(Exposure *exposure, const Watch *watch);
// The watched thread itself is in this call, outside any hook.
void exposure_note_own_call(Exposure *exposure, const Watch *watch, const SyscallState *call);
// Records the gap.
void exposure_report(const Exposure *exposure, const Watch *watch);
