// A ThreadPoolExecutor's queue, and the work items in it.
#pragma once

#include "stacks/cpython/objects.h"

// The slots of a queue.SimpleQueue that hold work items.
typedef struct {
  uint64_t slots;
  uint64_t capacity;
  uint64_t first;
  uint64_t length;
} WorkQueue;

// Returns false when the object is no SimpleQueue, or was changing. `slots` may cache what it reads, but must start
// empty: a slot that is older than the length shows an item that has left.
bool work_queue_read(const Heap *now, const Heap *slots, uint64_t object, WorkQueue *queue);
// Whether its slots are still where `earlier` says. If not, those that were read may have held anything.
bool work_queue_has_stayed(const Heap *now, uint64_t object, const WorkQueue *earlier);
// From 0, the next to be taken. 0 when it has been taken meanwhile.
uint64_t work_queue_item(const Heap *heap, const WorkQueue *queue, uint64_t position);

// Tells an item from an earlier one at the same address, as far as that can be done. 0 when it is no work item, or
// has been freed.
uint64_t work_item_stamp(const Heap *heap, uint64_t item);
// Whether the item is still what `earlier` shows. If not, what it refers to may have been freed while that was read.
bool work_item_has_lasted(const Heap *earlier, const Heap *now, uint64_t item);
// Whether its function has returned. Its worker holds it until it gets the GIL again.
bool work_item_is_done(const Heap *heap, uint64_t item);
// The name of the function that it runs, or NULL. The caller frees it.
char *work_item_name(const Heap *heap, uint64_t item);
