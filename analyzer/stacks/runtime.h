// The reader of one language runtime. Each lives in a folder of its own and has a row in stacks/runtimes.c.
//
// A sample passes through copy (while the thread stands still), decode (straight after, as the process may move on
// or exit) and describe (later, where slow work belongs). attach, copy and decode run on the recorder's sampling
// thread, and do nothing that takes longer for a larger script. refine and describe run on its naming thread.
#pragma once

#include "recording/records.h"
#include "stacks/capture.h"

typedef struct {
  // Where the frame belongs among the native ones: inside the native frame whose stack memory holds this address.
  // Never falls from one frame to the next.
  uint64_t stack_address;
  uint64_t native_pc; // when set, a return address to name from the ELF symbols, and `frame` is not used
  Frame frame;        // its text is interned
  // For a reader that leaves the line to `refine`: its script, and where the place and the function's name stand in it.
  void *script;
  int32_t position, name_position;
} RuntimeFrame;

typedef struct {
  GArray *frames;  // of RuntimeFrame, innermost first
  GArray *resumes; // of Registers, innermost first: where native unwinding goes on beyond code without unwind tables
  // Stays the same throughout one callback of the loop, and differs in the next. 0 when not known.
  uint64_t callback;
  uint32_t task, timer_stamp; // see Sample
  bool is_helper;             // the stack is the wait of one of the runtime's own loops, which the hints could not tell
  bool may_be_bare;           // if it is a wait, describe may find it Description.is_bare
  GArray *holder;             // of RuntimeFrame, or NULL: another thread, which holds the runtime's global lock
  const char *call;           // the libc call that the thread is in, where the recorder knows it; for describe
  uint64_t notes;             // from decode to describe, in the reader's own terms
} RuntimeStack;

// What a stack shows of the loop's life.
typedef enum {
  PLACE_UNKNOWN,
  PLACE_BOOTING,  // initialising the runtime or loading the entry module: startup, whenever it happens
  PLACE_LOADING,  // loading a module from no callback of the user's: startup, unless the loop is already serving
  PLACE_CALLBACK, // under the loop's dispatch
  PLACE_IDLE,     // a worker waits for its next job without returning to its loop
  PLACE_OUTSIDE,  // the thread is not running its loop, as between two calls of run_until_complete
  PLACE_DRAINING, // the loop has run out of work and returned, and the runtime waits for tasks of its own
  PLACE_EXITING,  // exit handlers and teardown
} Place;

// Text is static or interned.
typedef struct {
  const char *operation;
  const char *phase;
  Cause cause; // where the runtime knows better than the system call: gc, lock for the GIL, child_process for execSync
  Place place;
  bool may_be_boot; // it is what a server does to get ready: startup, if the loop goes on to listen for the first time
  bool is_bare;     // the program's code works or waits by itself, under no event-loop framework
  bool is_supervisor; // the thread only looks after other processes, which serve
  bool blames_holder; // the thread waits for RuntimeStack.holder, whose frames are put inside its own
  // How many of the outermost frames only started the loop. They are under every callback, so none is ever to blame.
  uint32_t starter_count;
} Description;

typedef struct {
  const char *name; // "node", "python"
  // Returns the reader's state for a process, or NULL when the process does not run this runtime.
  void *(*attach)(Target *target);
  void (*detach)(void *state);
  // Why frames of this runtime cannot be read, as for an unknown version; NULL while they can.
  const char *(*trouble)(void *state);
  // The role of a loop on this thread. `serves` tells whether it has accepted a connection.
  Role (*role)(const RuntimeHints *hints, bool is_main_thread, bool serves);

  void (*copy)(void *state, Capture *capture);
  void (*decode)(void *state, Capture *capture, RuntimeStack *stack);
  // Completes the decoded frames before they are merged, as with lines and source maps. May be NULL.
  void (*refine)(void *state, RuntimeStack *stack);
  void (*describe)(const RuntimeStack *decoded, const Stack *merged, Description *description);
} RuntimeReader;
