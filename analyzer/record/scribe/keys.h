// What the naming thread knows of a thread's keys, and which of them is its loop when it waits on several.
#pragma once

#include "record/scribe/episode.h"
#include "record/scribe/journal.h"

// What is known of one key.
typedef struct {
  uint32_t wait_serial;
  Trace *wait_trace;
  NamedTrace wait; // named only when needed, so that a healthy run loads no symbols
  Episode *episode;
  uint64_t ended_start_ns; // of its last episode
  _Atomic uint64_t judged_start_ns;
  _Atomic Interest interest; // in the stretch that began then
} KeyNotes;

// For either thread.
Interest keys_interest(const KeyNotes *notes, uint64_t start_ns);
void keys_judge(KeyNotes *notes, uint64_t start_ns, Interest interest);

// The stack of the last wait that was sampled on this entry; NULL when there is none.
const NamedTrace *keys_last_wait(KeyNotes *notes);
void keys_forget_wait(KeyNotes *notes);

// Tells from the stacks of two keys' waits whether the thread is inside a callback of the first, or has left it.
void keys_judge_rivals(KeyNotes keys[KEY_COUNT], const SharedThread *slot, unsigned key, const Stretch *stretch);
// A nested loop's time is already part of the outer block.
bool keys_is_inside_another_block(const KeyNotes keys[KEY_COUNT], unsigned key, uint64_t start_ns);
