// The naming thread's side of one thread: turns its sightings, endings and counters into records.
#pragma once

#include "record/scribe/account.h"

typedef struct Journal Journal;

// For the watching thread. The journal takes the slot's mapping over, and each trace that is posted to it.
Journal *journal_open(Account *account, SharedThread *slot, pid_t tid);
void journal_post_sighting(Journal *journal, const Sighting *sighting);
void journal_post_evidence(Journal *journal, const Evidence *evidence);
void journal_post_ending(Journal *journal, const Ending *ending);
// The key's stretch that began at start_ns is over. Unless it had an ending, it was no block.
void journal_post_drop(Journal *journal, unsigned key, uint64_t start_ns);
// The stretches are those that were still under way; they end at cut_ns.
void journal_close(Journal *journal, const Stretch stretches[KEY_COUNT], uint64_t cut_ns, uint64_t end_ns,
                   bool is_clean);

// Whether so much work is waiting that more would only pile up.
bool journal_is_behind(void);

// What the samples so far say of a stretch.
typedef enum {
  INTEREST_OPEN,
  INTEREST_NONE, // the thread has left this key's loop, or is no loop's worker
  INTEREST_SURE, // its waits on other keys are made inside a callback
} Interest;
Interest journal_interest(const Journal *journal, unsigned key, uint64_t start_ns);
Role journal_role(const Journal *journal);

// For the naming thread.
void journal_flush(Journal *journal, uint64_t now_ns, bool is_for_reader);
