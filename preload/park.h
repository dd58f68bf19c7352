// Tells a worker that parks on a futex, while another thread waits on their shared loop, from a callback that waits
// for a lock. The recorder judges each site by its stack; until it has, samples decide.
#pragma once

#include "preload/call.h"

typedef struct {
  ParkSite *site; // NULL when the wait is not a park
  Key *key;
  bool is_timed;
} Park;

Park park_begins_watched(const CallName *name, const FrameRecord *frame);
void park_ends_watched(Park park, const FrameRecord *frame);

// The thread has been given this name.
void park_note_thread_name(const char *name);

// The body of a hook on a futex wait.
#define PARKED(label, call)                                                                                            \
  ({                                                                                                                   \
    static const CallName park_name = {label};                                                                         \
    Park park = park_begins_watched(&park_name, HOOK_FRAME);                                                           \
    __auto_type park_result = call;                                                                                    \
    if (park.site || park.key || park.is_timed)                                                                        \
      park_ends_watched(park, HOOK_FRAME);                                                                             \
    park_result;                                                                                                       \
  })
