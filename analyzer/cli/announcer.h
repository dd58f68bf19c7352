// Says each block on the host's stderr as it happens, and at the end what to type next.
#pragma once

#include "record/recorder.h"

typedef struct Announcer Announcer;

Announcer *announcer_new(const RecorderOutputs *outputs);
void announcer_free(Announcer *announcer);

void announcer_take(Announcer *announcer, const Record *record);
// A warning is said even where blocks are not. If stderr has no room for it, each flush tries again.
void announcer_warn(Announcer *announcer, const char *warning);
void announcer_flush(Announcer *announcer);
