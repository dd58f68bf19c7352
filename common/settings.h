// The variables that steer a recording. The command's option table gives each its flag and help.
#pragma once

#include "common/units.h"

#define LOOPSPY_VERSION "0.1.0"

#define SETTING_THRESHOLD "LOOPSPY_THRESHOLD"
#define SETTING_OUTPUT "LOOPSPY_OUTPUT"
#define SETTING_ANNOUNCE "LOOPSPY_ANNOUNCE" // auto, always or never
#define SETTING_MAX_SIZE "LOOPSPY_MAX_SIZE" // of the recording
#define SETTING_TEXTFILE "LOOPSPY_TEXTFILE" // a Prometheus textfile to keep up to date
#define SETTING_PTRACE "LOOPSPY_PTRACE"     // on or off
#define SETTING_FOLLOW "LOOPSPY_FOLLOW"     // on or off: put the library back into children that drop it
#define SETTING_INTERVAL "LOOPSPY_INTERVAL" // the longest time between two samples of a block
#define SETTING_THREADS "LOOPSPY_THREADS"   // names of threads, separated by commas, whose every wait is a loop's

#define DEFAULT_THRESHOLD_NS (20 * NS_PER_MS)
#define MIN_THRESHOLD_NS NS_PER_MS
