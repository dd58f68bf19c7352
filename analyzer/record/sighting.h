// What the recorder's two threads say to each other. The watching thread (watch/) looks at loops and never waits for
// anything slow; the naming thread (scribe/) names the stacks and makes the records. Times are CLOCK_MONOTONIC.
#pragma once

#include "preload/shared.h"
#include "stacks/trace.h"

// The scheduler's counters for a thread.
typedef struct {
  uint64_t time_ns; // of the reading; 0 when there is none
  uint64_t cpu_ns;
  uint64_t runqueue_ns; // grows only when the thread gets a core
  uint64_t turns;       // on a core
  uint64_t throttles;   // of its cgroup
} Schedule;

typedef enum { THREAD_RUNNABLE, THREAD_ASLEEP, THREAD_IN_DISK_WAIT, THREAD_STOPPED } ThreadState;

// A key's stretch that is under way.
typedef struct {
  uint64_t start_ns; // 0 for none
  uint64_t start_cpu_ns;
  uint64_t paused_ns; // so far, in hooks
  uint64_t stops_ns;  // so far, in ptrace stops, at most
  uint32_t serial;
  uint8_t kind; // StretchKind
  uint8_t rivals;
  bool is_outranked;
  Schedule before; // the last reading before it began
} Stretch;

typedef struct {
  char name[sizeof(CallName)]; // empty outside a call
  char target[TARGET_SIZE];
  char child[64];    // the program that the call may be waiting for
  uint64_t start_ns; // 0 when not known
  Cause cause;
  bool is_turn; // it waits for its turn at the loop, at which another thread waits
} Call;

// One sample, before it is named.
typedef struct {
  Stretch stretches[KEY_COUNT]; // that it belongs to
  uint64_t time_ns;
  Schedule schedule;
  ThreadState state;
  uint64_t major_faults;
  Call call;
  Trace *trace;   // NULL when the stack could not be read, or is not needed
  bool repeats;   // the thread has not moved since the last sighting
  bool is_missed; // it has no stack, for a reason that no other gap gives
  uint64_t batch; // grows as the loop works through the events of one wait; 0 when not known
} Sighting;

typedef struct {
  EndedStretch stretch;
  uint64_t stops_ns;
  Schedule before;
  Schedule after;
} Ending;

// A stack that is not part of a block.
typedef enum { EVIDENCE_WAIT, EVIDENCE_PARK, EVIDENCE_CALLER, EVIDENCE_SUBMITTER } EvidenceKind;

typedef struct {
  EvidenceKind kind;
  uint64_t index;  // of the key, park site or tally; or the pool's tag
  uint64_t serial; // of the key, or the park site's frame
  Trace *trace;
} Evidence;
