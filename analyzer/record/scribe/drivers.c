#include "record/scribe/drivers.h"

#include "common/settings.h"
#include "common/text.h"

Drivers drivers_of_thread(bool is_main_thread, const char *name) {
  return (Drivers){.is_own_loop = is_main_thread || text_is_listed(name, g_getenv(SETTING_THREADS) ?: "")};
}

void drivers_note_wait(Drivers *drivers, const NamedTrace *wait) {
  bool is_bare = wait && wait->description.is_bare;
  drivers->has_been_bare |= is_bare;
  drivers->has_framework |= !is_bare;
  drivers->is_supervisor |= wait && wait->description.is_supervisor;
}

void drivers_note_sample(Drivers *drivers, const NamedTrace *sample) {
  drivers->has_framework |= sample->description.place == PLACE_CALLBACK;
  drivers->has_been_bare |= sample->description.is_bare; // its waits may all be too brief to be seen
  drivers->is_supervisor |= sample->description.is_supervisor;
}

bool drivers_deny_loop(const Drivers *drivers, bool serves) {
  // A forked worker leaves through its supervisor's code.
  if (drivers->is_supervisor && !serves)
    return true;
  return !drivers->is_own_loop && !drivers->has_framework && drivers->has_been_bare;
}
