// The naming thread. Other threads hand it work, which it does in order; only it sends records.
#pragma once

#include "record/recorder.h"

void scribe_start(const RecorderClient *client, const RunRecord *run, uint64_t start_ns, bool waits_for_loop);
// Does all the work that is left, and ends the recording. One that still waits for a loop is made if `needs_file` says
// so.
void scribe_finish(bool (*needs_file)(void));

typedef void ScribeWork(void *subject, void *data);
// The data is copied.
void scribe_post(ScribeWork *work, void *subject, const void *data, size_t size);
// How much work is waiting.
int scribe_backlog(void);

// Sends the gap, unless the run has had the same one. Its remedy must be static.
void scribe_post_gap(const GapRecord *gap);
// Sends what has gathered up to now. For a reader that waits, it sends all there is, and then closes its connection.
enum { NO_READER = -1 };
void scribe_post_checkpoint(int reader_connection);
// Closes the connection once the recording has been made, if the work so far makes it. Returns false when it already
// has.
bool scribe_post_hang_up(int connection);

// The rest is for the naming thread itself.
// See RecorderClient.begin.
void scribe_begin(void);
void scribe_send(const Record *record);
// No more records will refer to this process, loop or pool.
void scribe_forget(RecordType type, int64_t id);
void scribe_send_gap(const GapRecord *gap);
uint64_t scribe_threshold_ns(void);
uint64_t scribe_start_ns(void);
// From CLOCK_MONOTONIC to the recording's time.
uint64_t scribe_run_time(uint64_t time_ns);
// Numbers the records of each type from 0.
uint64_t scribe_new_id(RecordType type);
