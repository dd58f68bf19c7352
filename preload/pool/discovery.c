#include "preload/pool/discovery.h"

#include <stdlib.h>
#include <string.h>

#include "common/arch.h"
#include "preload/probe.h"

// Linkers put the heads within 2 KB of the mutex.
enum { WINDOW_BYTES = 32 * 1024, WINDOW_WORDS = WINDOW_BYTES / sizeof(void *), NEARBY_STACK_BYTES = 8192 };

typedef enum { STEP_NONE, STEP_SIZE_READ, STEP_MUTEX_MADE, STEP_CREATING } Step;

static __thread struct {
  Step step;
  void *mutex;
} progress;

// libuv starts its pool once, on one thread.
static uint64_t was_alone[WINDOW_WORDS / 64];
// A forked child starts the pool anew, and may find the heads linked already.
static PoolLayout known;

void discovery_note_size_read(void) {
  progress.step = STEP_SIZE_READ;
}

void discovery_finish(void) {
  progress.step = STEP_NONE;
}

static const char *window_of(const void *mutex) {
  return (const char *)(((uintptr_t)mutex - WINDOW_BYTES / 2) / PAGE_BYTES * PAGE_BYTES);
}

// Sets a bit for each word of the window at which a node links to itself.
static void find_lone_nodes(const void *mutex, uint64_t lone[WINDOW_WORDS / 64]) {
  Extent module = probe_module((uintptr_t)mutex);
  const char *window = window_of(mutex);
  memset(lone, 0, WINDOW_WORDS / 8);
  for (const char *page = window; page < window + WINDOW_BYTES; page += PAGE_BYTES) {
    bool is_in_module = extent_holds(module, (uintptr_t)page) || extent_holds(module, (uintptr_t)page + PAGE_BYTES - 1);
    if (!is_in_module || !probe_is_readable(page, PAGE_BYTES))
      continue;
    for (const char *at = page; at < page + PAGE_BYTES; at += sizeof(void *)) {
      const Node *node = (const Node *)at;
      size_t word = (size_t)(at - window) / sizeof(void *);
      if (node->next == node && probe_is_readable(node, sizeof *node) && node_is_alone(node))
        lone[word / 64] |= 1ULL << word % 64;
    }
  }
}

void discovery_note_mutex(void *mutex) {
  // An allocator may make mutexes of its own meanwhile, on the heap.
  if (progress.step == STEP_NONE || !probe_module((uintptr_t)mutex).size)
    return;
  progress.step = progress.step == STEP_SIZE_READ ? STEP_MUTEX_MADE : STEP_NONE;
  progress.mutex = mutex;
  if (progress.step == STEP_MUTEX_MADE)
    find_lone_nodes(mutex, was_alone);
}

static bool has_bit(const uint64_t bits[WINDOW_WORDS / 64], size_t word) {
  return bits[word / 64] >> word % 64 & 1;
}

static const Node *node_at(const void *mutex, size_t word) {
  return (const Node *)(window_of(mutex) + word * sizeof(void *));
}

// Another thread may be setting up a static loop meanwhile. The pool's lists are then the nearest three that lie in a
// row with no fourth.
static bool find_nearest_row(PoolLayout *layout, const uint64_t is_new[WINDOW_WORDS / 64]) {
  enum { NODE_WORDS = sizeof(Node) / sizeof(void *), ROW_WORDS = HEAD_COUNT * NODE_WORDS, FURTHEST_BYTES = 256 };
  long least_bytes = FURTHEST_BYTES;
  for (size_t word = NODE_WORDS; word + ROW_WORDS < WINDOW_WORDS; word++) {
    long bytes = labs((const char *)node_at(layout->mutex, word) - (const char *)layout->mutex);
    bool is_row = bytes < least_bytes && !has_bit(is_new, word - NODE_WORDS) && !has_bit(is_new, word + ROW_WORDS);
    for (size_t i = 0; is_row && i < HEAD_COUNT; i++)
      is_row = has_bit(is_new, word + i * NODE_WORDS);
    for (size_t i = 0; is_row && i < HEAD_COUNT; i++)
      layout->heads[i] = node_at(layout->mutex, word + i * NODE_WORDS);
    least_bytes = is_row ? bytes : least_bytes;
  }
  return least_bytes < FURTHEST_BYTES;
}

// Only new heads count, as the default loop is static too and has lists of its own.
static bool find_heads(PoolLayout *layout) {
  uint64_t is_new[WINDOW_WORDS / 64];
  find_lone_nodes(layout->mutex, is_new);
  for (size_t i = 0; i < WINDOW_WORDS / 64; i++)
    is_new[i] &= ~was_alone[i];
  unsigned count = 0;
  for (size_t word = 0; word < WINDOW_WORDS; word++)
    if (has_bit(is_new, word))
      layout->heads[count++ % HEAD_COUNT] = node_at(layout->mutex, word);
  return count == HEAD_COUNT || (count > HEAD_COUNT && find_nearest_row(layout, is_new));
}

// A script may read the variable too, and start some other thread later. libuv's workers are given a semaphore that
// lies on their creator's stack.
static bool starts_like_a_worker(uintptr_t routine, uintptr_t argument) {
  return probe_module(routine).size && extent_holds((Extent){(uintptr_t)stack_pointer(), NEARBY_STACK_BYTES}, argument);
}

NewThread discovery_note_thread(uintptr_t routine, uintptr_t argument, PoolLayout *layout) {
  Step step = progress.step;
  if (step == STEP_CREATING)
    return THREAD_NEXT_WORKER;
  progress.step = STEP_NONE;
  if (step != STEP_MUTEX_MADE)
    return THREAD_UNRELATED;
  *layout = (PoolLayout){.mutex = progress.mutex};
  if (layout->mutex == known.mutex)
    *layout = known;
  else if (!find_heads(layout))
    return starts_like_a_worker(routine, argument) ? THREAD_OF_UNKNOWN_POOL : THREAD_UNRELATED;
  known = *layout;
  progress.step = STEP_CREATING;
  return THREAD_FIRST_WORKER;
}
