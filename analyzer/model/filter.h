// What --since, --until and --process select.
#pragma once

#include "recording/records.h"

typedef enum { MOMENT_NONE, MOMENT_OFFSET, MOMENT_TIME_OF_DAY, MOMENT_DATE } MomentKind;

typedef struct {
  MomentKind kind;
  uint64_t ns; // from the start of each run, from local midnight, or from the Unix epoch
} Moment;

// Reads a duration from the run's start ("90s"), a local time of day ("03:12", "03:12:30") or an ISO 8601 date and
// time.
bool moment_parse(const char *text, Moment *moment);

typedef struct {
  uint64_t since_ns;
  uint64_t until_ns;
} Window;

// In the run's own time.
Window window_of_run(Moment since, Moment until, const RunRecord *run);
// How much of a stretch lies in the window, from 0 to 1.
double window_share(Window window, uint64_t start_ns, uint64_t end_ns);

// A pattern is a pid, a part of the process's name, or a glob for the whole name.
bool process_matches(const char *pattern, int32_t pid, const char *name);
