// The threads of a Python process, and which of them work for an executor.
#pragma once

#include "record/observer.h"
#include "stacks/cpython/workers.h"

typedef struct {
  PythonThread thread;
  Worker worker; // all zeros unless it is one
  uint64_t item; // that it is working on
  bool holds_gil;
  uint64_t found_ns;
  uint64_t next_exam_ns;
} Hand;

typedef struct {
  GHashTable *hands;      // by PythonThread.id
  uint64_t newest_ns;     // when a thread was last found
  const char *other_pool; // see worker_of_other_pool; of the latest such thread, until the caller clears it
} Crew;

void crew_init(Crew *crew);
void crew_clear(Crew *crew);

// Returns the workers as arrays of Hands, by the address of their queue; they are valid until the next call. NULL when
// the threads cannot be read just now.
GHashTable *crew_update(Crew *crew, const Interpreter *interpreter, Target *target, uint64_t now_ns);

// Whether some thread holds the GIL, or is so new that it may yet turn out to be a worker.
bool crew_is_waking(const Crew *crew, uint64_t now_ns);

// Whether a busy worker, taken at random, is computing or waiting to. Returns false when that cannot be told.
bool crew_probe(Target *target, const GPtrArray *workers, bool *is_computing);
