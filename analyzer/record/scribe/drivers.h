// What drives a thread's waits, as its stacks show it. A runtime's thread that merely selects, as a mock server or a
// job in an executor does, is where slow work belongs; so is a process that only looks after its workers.
#pragma once

#include "stacks/trace.h"

typedef struct {
  bool is_own_loop; // whatever it waits in: the main thread, or one that the user has named
  bool has_framework;
  bool has_been_bare;
  bool is_supervisor;
} Drivers;

Drivers drivers_of_thread(bool is_main_thread, const char *name);
// `wait` is NULL for one that cannot be bare.
void drivers_note_wait(Drivers *drivers, const NamedTrace *wait);
void drivers_note_sample(Drivers *drivers, const NamedTrace *sample);

// Whether the thread has shown that it is no event loop. It may yet run one.
bool drivers_deny_loop(const Drivers *drivers, bool serves);
