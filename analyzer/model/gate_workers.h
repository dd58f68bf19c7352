// Work in a worker thread is the cure that we advise, and is not judged. But AVA and Vitest run the tests themselves in
// workers, where they stand for code that will run on a main loop. Such a loop is passed on with the role main.
#pragma once

#include "model/gate_matcher.h"

typedef struct Workers Workers;

// Borrows both.
Workers *workers_new(Matcher *matcher, const Sink *next);
void workers_free(Workers *workers);

// Passes on any record but a block.
void workers_pass_on(Workers *workers, const Record *record);
void workers_see_block(Workers *workers, const BlockRecord *block);
