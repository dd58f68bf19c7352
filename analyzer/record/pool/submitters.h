// The stack that was sampled for each signature.
#pragma once

#include "preload/pool/shared.h"
#include "recording/stack.h"

typedef struct Submitters Submitters;

Submitters *submitters_new(void);
// Samples may come before the memory does, as they take another way to the recorder.
void submitters_attach(Submitters *submitters, SharedPool *shared);
void submitters_free(Submitters *submitters);

// When it has grown too large, forgets all but the running jobs' submitters, and has the library sample them again.
void submitters_add(Submitters *submitters, uint32_t signature, const Stack *stack);

// Signatures that share a line of the user's code share a stack. It is borrowed; NULL when there was no sample.
const Stack *submitters_find(const Submitters *submitters, uint32_t signature);

// Whether the signature has been sampled, and its stack has yet to come.
bool submitters_awaits(const Submitters *submitters, uint32_t signature);
