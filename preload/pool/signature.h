// A number that is the same for jobs that one place in the program submits, and differs between places. It is taken
// for every job, so that one sample of a place names all of its jobs, those before the sample too.
#pragma once

#include "preload/pool/request.h"
#include "preload/thread.h"

// Reads only the thread's stack above the frame. Where that cannot tell places apart, every job gets a new signature.
uint32_t signature_of(const SharedThread *slot, const FrameRecord *frame, const JobRequest *request);
