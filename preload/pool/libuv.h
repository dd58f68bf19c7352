// What the observer knows of libuv's own memory, which it only ever reads. All of this is part of libuv 1's ABI, but
// for the pool's three static lists: the queue, the look-ups, and a token that stands for the look-ups in the queue.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { HEAD_COUNT = 3, LOOP_MUTEX_OFFSET = 136 };

// A place in a circular list. An empty list's head, and a job that a worker has taken, link to themselves.
typedef struct Node {
  const struct Node *next;
  const struct Node *previous;
} Node;

// struct uv__work, which every request to the pool holds.
typedef struct {
  uintptr_t work;
  uintptr_t done;
  const char *loop;
  Node node;
} Work;

// Which head is which is not known, and not needed.
typedef struct {
  void *mutex;
  const Node *heads[HEAD_COUNT];
} PoolLayout;

static inline bool node_is_alone(const Node *node) {
  return node->next == node && node->previous == node;
}

static inline const Work *work_of(const Node *node) {
  return (const Work *)((const char *)node - offsetof(Work, node));
}

// The mutex that guards the list of a loop's finished and cancelled jobs. That list's head lies just before it.
static inline const void *work_loop_mutex(const Work *work) {
  return work->loop + LOOP_MUTEX_OFFSET;
}

static inline const Node *finished_list_of(const void *loop_mutex) {
  return (const Node *)loop_mutex - 1;
}
