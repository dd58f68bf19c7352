// What the shape of a stack shows of the loop that it runs under.
#pragma once

#include "stacks/trace.h"

// Whether it is under a loop library's dispatch, known by name. For a loop that has not waited yet.
bool shapes_is_dispatched(const Stack *stack);
// The frame of a shared loop library that has called one of the program's callbacks, or NULL.
const Frame *shapes_find_dispatch(const Stack *stack);
// Whether it is under the worker function of a loop that several threads share.
bool shapes_is_worker(const Stack *stack);
// Whether such a worker has handed its place to another, in order to block.
bool shapes_has_stepped_aside(const Stack *stack);
bool shapes_is_exiting(const Stack *stack);
// The libc function for a name look-up that it is inside; NULL for none.
const char *shapes_lookup(const Stack *stack);

// Whether the sample is still inside the function that runs the loop of this wait.
Answer shapes_is_inside_loop(const NamedTrace *sample, const NamedTrace *wait);

typedef enum { NESTING_UNKNOWN, NESTING_INSIDE, NESTING_APART } Nesting;
// Whether the second wait is that of a loop which runs inside a callback of the first's.
Nesting shapes_nesting(const NamedTrace *outer_wait, const NamedTrace *inner_wait);

// Whether a futex wait is a worker's parking place. `shared_wait` is NULL unless other threads wait on its loop too.
bool shapes_is_park(const NamedTrace *park, const NamedTrace *shared_wait);
