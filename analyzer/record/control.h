// Requests to a live recorder, by the address in its recording's first record. Each returns when the recorder has
// written what was asked for, at once when it has gone, and after a bounded wait when it does not answer.
#pragma once

#include <stdbool.h>

bool recorder_is_alive(const char *control);
// The same, but a recorder whose run has ended does not count.
bool recorder_lives_on(const char *control);

// Brings the recording up to now, and to its end if the run has ended.
void recorder_catch_up(const char *control);

// Ends the recording now, even if processes of the run live on.
void recorder_finish(const char *control);

// A program can end before its recorder has made the recording. Call this before looking for one.
void recorders_await_starting(void);
