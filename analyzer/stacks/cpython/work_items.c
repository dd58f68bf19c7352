#include "stacks/cpython/work_items.h"

#include "stacks/cpython/attributes.h"
#include "stacks/cpython/callee.h"
#include "stacks/cpython/operations.h"
#include "stacks/cpython/paths.h"

#include <string.h>

enum { MAX_QUEUE_LENGTH = 1 << 30, MAX_EMPTY_SLOTS = 64, MAX_WRAPPERS = 8 };
enum { METHOD_FUNCTION = 16, PARTIAL_FUNCTION = 16, PARTIAL_ARGUMENTS = 24, DICT_VERSION = 24, TYPE_CALL = 128 };

// SimpleQueue is in no header. Up to 3.12 it is a list, with the index of its first item; then a ring.
static bool has_ring(const Heap *heap) {
  return heap->interpreter->layout->minor >= 13;
}

static WorkQueue read_slots(const Heap *heap, uint64_t object) {
  if (has_ring(heap)) {
    enum { RING = 32 };
    struct {
      uint64_t first, slots, capacity, length;
    } ring;
    return heap_read(heap, object + RING, &ring, sizeof ring)
               ? (WorkQueue){ring.slots, ring.capacity, ring.first, ring.length}
               : (WorkQueue){.length = UINT64_MAX};
  }
  enum { LIST = 32, FIRST = 40, LIST_SLOTS = 24 };
  uint64_t list = heap_word(heap, object + LIST);
  uint64_t size = heap_word(heap, list + OBJECT_LENGTH);
  uint64_t first = heap_word(heap, object + FIRST);
  return (WorkQueue){heap_word(heap, list + LIST_SLOTS), size, first,
                     object_is(heap, list, TYPE_LIST) ? size - first : UINT64_MAX};
}

uint64_t work_queue_item(const Heap *heap, const WorkQueue *queue, uint64_t position) {
  if (position >= queue->length)
    return 0;
  uint64_t item = heap_word(heap, queue->slots + (queue->first + position) % queue->capacity * WORD_SIZE);
  return item == heap->interpreter->none ? 0 : item;
}

bool work_queue_read(const Heap *now, const Heap *slots, uint64_t object, WorkQueue *queue) {
  g_autofree char *type = object_type_name(now, object);
  *queue = read_slots(now, object);
  if (g_strcmp0(type, "_queue.SimpleQueue") != 0 || queue->capacity > MAX_QUEUE_LENGTH ||
      queue->length > queue->capacity || queue->first > queue->capacity)
    return false;
  // Items are being taken from the front, and a shutdown puts None at the back.
  for (unsigned empty = 0; queue->length; queue->length--) {
    bool is_first_empty = !work_queue_item(slots, queue, 0);
    if (!is_first_empty && work_queue_item(slots, queue, queue->length - 1))
      break;
    if (++empty > MAX_EMPTY_SLOTS)
      return false;
    queue->first += is_first_empty;
  }
  return true;
}

bool work_queue_has_stayed(const Heap *now, uint64_t object, const WorkQueue *earlier) {
  WorkQueue queue = read_slots(now, object);
  if (queue.slots != earlier->slots)
    return false;
  // A list is moved down when half of it is empty. A ring comes round to the slots that it has emptied.
  if (!has_ring(now))
    return queue.capacity >= earlier->capacity && queue.first >= earlier->first;
  uint64_t capacity = queue.capacity;
  return capacity && capacity == earlier->capacity &&
         (queue.first + capacity - earlier->first % capacity) % capacity + queue.length <= capacity;
}

typedef struct {
  uint64_t function, arguments, keywords;
} Call;

static Call read_call(const Heap *heap, uint64_t item) {
  if (heap->interpreter->layout->minor < 14)
    return (Call){object_attribute(heap, item, "fn"), object_attribute(heap, item, "args"),
                  object_attribute(heap, item, "kwargs")};
  uint64_t task = object_attribute(heap, item, "task");
  return (Call){tuple_item(heap, task, 0), tuple_item(heap, task, 1), tuple_item(heap, task, 2)};
}

uint64_t work_item_stamp(const Heap *heap, uint64_t item) {
  uint64_t future = heap_word(heap, item + OBJECT_REFERENCES) ? object_attribute(heap, item, "future") : 0;
  if (!future)
    return 0;
  Call call = read_call(heap, item);
  // Up to 3.13, each new dict takes the next number of a counter.
  const uint64_t parts[] = {call.function, call.arguments, call.keywords,
                            heap_word(heap, call.keywords + DICT_VERSION)};
  uint64_t stamp = future;
  for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
    stamp = stamp * 0x9E3779B97F4A7C15ULL + parts[i];
  return stamp ? stamp : 1;
}

bool work_item_has_lasted(const Heap *earlier, const Heap *now, uint64_t item) {
  uint64_t keywords = read_call(earlier, item).keywords;
  return heap_word(now, item + OBJECT_REFERENCES) &&
         heap_word(now, keywords + DICT_VERSION) == heap_word(earlier, keywords + DICT_VERSION);
}

bool work_item_is_done(const Heap *heap, uint64_t item) {
  return string_equals(heap, object_attribute(heap, object_attribute(heap, item, "future"), "_state"), "FINISHED");
}

// Takes off one wrapper, such as the two that asyncio.to_thread puts on. Returns false when there is none.
static bool unwrap(const Heap *heap, Call *call) {
  g_autofree char *type = object_type_name(heap, call->function);
  CFunction function;
  if (object_is(heap, call->function, TYPE_METHOD)) {
    *call = (Call){.function = heap_word(heap, call->function + METHOD_FUNCTION)};
  } else if (!g_strcmp0(type, "functools.partial")) {
    uint64_t arguments = heap_word(heap, call->function + PARTIAL_ARGUMENTS);
    *call = (Call){.function = heap_word(heap, call->function + PARTIAL_FUNCTION),
                   .arguments = tuple_length(heap, arguments) ? arguments : call->arguments};
  } else if (c_function_read(heap, call->function, &function) && g_str_has_suffix(function.name, ".Context.run")) {
    *call = (Call){.function = tuple_item(heap, call->arguments, 0)};
  } else {
    return false;
  }
  return true;
}

static char *python_function_name(const Heap *heap, uint64_t function) {
  const Layout *layout = heap->interpreter->layout;
  uint64_t code = heap_word(heap, function + layout->function_code);
  if (!object_is(heap, code, TYPE_CODE))
    return NULL;
  g_autofree char *name = string_read(heap, heap_word(heap, code + layout->code.name));
  g_autofree char *file = string_read(heap, heap_word(heap, code + layout->code.file));
  return name && file ? python_public_name(file, name) : NULL;
}

char *work_item_name(const Heap *heap, uint64_t item) {
  Call call = read_call(heap, item);
  for (unsigned count = 0; count < MAX_WRAPPERS && unwrap(heap, &call);)
    count++;
  if (object_is(heap, call.function, TYPE_FUNCTION))
    return python_function_name(heap, call.function);
  CFunction function;
  if (c_function_read(heap, call.function, &function)) {
    Description description = {0};
    describe_c_call(function.name, false, &description);
    return g_strdup(description.operation ? description.operation : function.name);
  }
  if (object_is(heap, call.function, TYPE_TYPE))
    return type_name(heap, call.function);
  uint64_t type = heap_word(heap, call.function + OBJECT_TYPE);
  return heap_word(heap, type + TYPE_CALL) ? type_name(heap, type) : NULL;
}
