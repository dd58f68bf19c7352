// Observes Python's ThreadPoolExecutor, which asyncio.to_thread and run_in_executor use, by reading its objects at
// intervals. While no executor has work it rests, until the library tells of a thread that has started or woken.
#pragma once

#include "record/observer.h"

extern const Observer EXECUTOR_OBSERVER;
