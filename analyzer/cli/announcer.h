// Says each block on the host's stderr as it happens, and at the end what to type next.
#pragma once

#include "record/recorder.h"

typedef struct Announcer Announcer;

// With no announce_fd it says nothing.
Announcer *announcer_new(const RecorderOutputs *outputs);
void announcer_free(Announcer *announcer);

void announcer_take(Announcer *announcer, const Record *record);
void announcer_warn(const Announcer *announcer, const GError *error);
