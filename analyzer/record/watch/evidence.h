// Takes the stacks that are no part of a block: of a wait, a park site, a short call or a job's submission.
#pragma once

#include "record/watch/watch.h"

// Answers the thread if it has asked for a sample.
void evidence_serve_request(Watch *watch);
// Takes the stack of a loop's wait or a park site, if the thread is in one that is not known yet. Returns whether it
// tried.
bool evidence_take_unasked(Watch *watch);
