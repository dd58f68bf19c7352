// The memory that a watched process shares with the recorder: one SharedProcess, and one SharedThread for each thread
// that shows a loop. Each is a sealed memfd that the process makes and sends (common/session.h).
//
// The library writes every field that is not marked "recorder". The recorder trusts none. Times are CLOCK_MONOTONIC.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

#include "common/buckets.h"
#include "common/endpoint.h"
#include "common/hints.h"

enum {
  KEY_COUNT = 4,
  PARK_SITE_COUNT = 16,
  RING_SIZE = 1024,
  TALLY_COUNT = 256,
  TARGET_SIZE = 200,
  THREAD_NAME_SIZE = 16,
};

#define STOP_UNDER_WAY UINT64_MAX

// What an observer that rests can ask to be told of.
enum { LOOK_ON_THREAD_START = 1, LOOK_ON_SEMAPHORE = 2 };

typedef struct {
  _Atomic uint64_t last_stop_ns; // recorder: when one of its threads was last seized, or STOP_UNDER_WAY
  _Atomic uint32_t finished;     // recorder: it has ended on purpose
  _Atomic uint32_t forbids_stops;
  _Atomic uint32_t excluding_calls_begun; // with GUARD_EXCLUDES (common/interruption.h). Both counts wrap
  _Atomic uint32_t excluding_calls_ended;
  _Atomic uint64_t exec_ns; // while an exec is under way, and so for ever after one that worked
  _Atomic uint64_t exit_ns;
  uint64_t loaded_ns;                 // when its program began, which a fork keeps and an exec does not
  _Atomic uint32_t unwatched_threads; // that showed a loop and could not share memory
  _Atomic uint32_t wanted_looks; // recorder: LOOK_ON_ bits. The first such event clears them, and sends MESSAGE_LOOK
} SharedProcess;

// What the time between two waits on a key stands for.
typedef enum {
  STRETCH_ITERATION,
  STRETCH_FIRST, // from the making of a loop's object to its first wait
  STRETCH_GUESS, // on a thread that may be a worker of a shared loop, and has not waited on it yet
  STRETCH_PARK,  // ends in a futex wait at a site that has not been judged: idle or blocking, as samples will show
  STRETCH_AFTER, // after the loop's object was closed, or exit was called
} StretchKind;

typedef enum { RANK_NONE, RANK_POLL, RANK_RING, RANK_EPOLL } Rank;

// An object that the thread waits on. Each has a clock of its own, as only hindsight tells a wait on another key
// inside a callback (blocking) from a move to another loop (not blocking).
typedef struct {
  _Atomic uint64_t start_ns; // of the stretch; 0 while the thread waits on this key
  uint64_t start_cpu_ns;
  uint64_t start_paused_ns;
  uint64_t object; // preload/fds.h; 0 until the first wait
  uint64_t waits;
  uint32_t serial; // tells the keys that have used this entry apart; 0 while it is free
  uint8_t kind;    // StretchKind
  uint8_t rank;
  uint8_t rivals;                  // a bit for each other key that was waited on during the stretch
  uint8_t has_slept;               // some wait had a timeout other than 0
  uint8_t is_shared;               // with other threads, which park on futexes while one of them waits on it
  _Atomic uint32_t sampled_serial; // recorder: it has the stack of this key's wait
} Key;

// -1 for an object that has none.
static inline int object_fd(uint64_t object) {
  return (int)(uint32_t)object;
}

static inline bool key_outranks(const Key *rival, const Key *key) {
  if (rival->has_slept != key->has_slept)
    return rival->has_slept;
  return rival->rank != key->rank ? rival->rank > key->rank : rival->waits > key->waits;
}

// A stretch is no iteration when the thread spent it in a more convincing loop that is still open.
static inline bool key_is_outranked(const Key keys[KEY_COUNT], const Key *key) {
  for (unsigned i = 0; i < KEY_COUNT; i++)
    if (key->rivals >> i & 1 && keys[i].serial && key_outranks(&keys[i], key))
      return true;
  return false;
}

// A stretch that reached the threshold and has ended.
typedef struct {
  uint64_t start_ns;
  uint64_t end_ns;
  uint64_t park_ns; // when the futex wait of STRETCH_PARK began
  uint64_t cpu_ns;
  uint64_t runqueue_ns; // the thread's total so far; 0 when it could not be read
  uint64_t paused_ns;
  uint32_t serial;
  uint8_t key;
  uint8_t kind;
  uint8_t is_last; // no wait ended it
  uint8_t is_outranked;
} EndedStretch;

// What a call waits for. The first values are FdKind's, for calls on an fd.
typedef enum { WAITS_FOR_TIME = FD_KIND_COUNT, WAITS_FOR_CHILD, WAITS_FOR_NAME, WAITS_FOR_LOCK, WAITS_COUNT } WaitsFor;

typedef struct {
  char text[24];
} CallName;

typedef enum { MARK_CALL, MARK_WAIT, MARK_PARK } MarkKind;

// The hooked call that the thread is in. Of MARK_WAIT, only the name and the start are filled in.
typedef struct {
  _Atomic uint64_t frame;  // the address of the hook's FrameRecord; 0 outside a call. Written last
  _Atomic uint32_t serial; // differs from call to call
  uint8_t kind;            // MarkKind
  uint8_t waits_for;
  uint8_t site;       // of MARK_PARK
  uint8_t has_target; // SharedThread.target is this call's
  CallName name;
  uint64_t start_ns;
  uint64_t path; // the address of a path or host name, which the hook must not read before the kernel has; or 0
  int32_t fd;    // or -1
} Mark;

typedef enum { SITE_UNJUDGED, SITE_PARKS, SITE_BLOCKS } SiteVerdict;

// A place where the thread waits on a futex.
typedef struct {
  uint64_t return_address;
  uint64_t frame;
  _Atomic uint32_t verdict; // recorder
} ParkSite;

// The blocking calls with one name and target. Sums only grow.
typedef struct {
  CallName name;
  uint64_t hash;
  _Atomic uint64_t count;
  _Atomic uint64_t total_ns;
  _Atomic uint64_t max_ns; // the recorder sets it back to 0 as it reads it
  uint64_t next_sample_score;
  char target[TARGET_SIZE];
} Tally;

typedef enum { REQUEST_WAIT, REQUEST_CALLER, REQUEST_SUBMITTER } RequestPurpose;

// A thread asks for a sample of itself, and stands still for it, for a bounded time.
typedef struct {
  _Atomic uint32_t turn; // odd while it asks. Whichever side first makes it even decides if the sample counts
  uint32_t purpose;
  uint64_t tag;
  uint64_t frame;
} Request;

typedef struct {
  // The recorder sets `hold` before it stops the thread, and a hook that finds it set waits before it makes its call.
  _Atomic uint32_t hold;
  _Atomic uint32_t excludes_stops; // it is in a call with GUARD_EXCLUDES
  _Atomic uint32_t wants_look;     // recorder: it sleeps, so the next stretch must wake it
  _Atomic uint32_t current;        // the key last waited on
  _Atomic uint32_t ready;          // events that the last wait returned
  _Atomic uint32_t sources;        // grows when the thread reads from another fd than before
  _Atomic uint32_t is_attended;    // recorder: it has taken this thread on
  _Atomic uint64_t waits;
  _Atomic uint64_t paused_ns;  // spent waiting for the recorder
  _Atomic uint64_t settled_ns; // when the loop first idled, ran a timer or accepted a connection
  Mark mark;
  Key keys[KEY_COUNT];

  // Iterations under the threshold. Counts wrap.
  _Atomic uint64_t busy_ns;
  _Atomic uint64_t max_ns; // the recorder sets it back to 0 as it reads it
  _Atomic uint32_t iterations[BUCKET_COUNT];

  uint64_t joined_ns;
  uint64_t stack_top;
  uint64_t library_start; // a system call that is made from here is the library's own
  uint64_t library_size;
  int32_t closed_fd; // the last one that the thread closed, of which /proc no longer tells
  uint32_t closed_kind;
  RuntimeHints hints;
  char name[THREAD_NAME_SIZE];
  _Atomic uint32_t serves;
  _Atomic uint64_t listened_ns; // when it first listened, unless it was serving by then
  _Atomic uint64_t exit_ns;
  Request request;
  char target[TARGET_SIZE];
  _Atomic uint32_t site_count;
  ParkSite sites[PARK_SITE_COUNT];

  _Atomic uint64_t dropped_blocks; // that found the ring full
  _Atomic uint64_t dropped_ns;
  _Atomic uint64_t dropped_max_ns;
  _Atomic uint32_t ring_written;
  _Atomic uint32_t ring_read; // recorder
  _Atomic uint32_t tally_count;
  EndedStretch ring[RING_SIZE];
  Tally tallies[TALLY_COUNT];

  // The library's own notes on the thread (preload/thread.h). They lie here so that threads without a loop have none.
  _Alignas(64) unsigned char library_notes[8192];
} SharedThread;
