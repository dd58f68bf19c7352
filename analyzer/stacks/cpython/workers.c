#include "stacks/cpython/workers.h"

#include "stacks/cpython/attributes.h"
#include "stacks/cpython/chain.h"

enum { MAX_THREADS = 8192, MAX_LOCALS = 32, MAX_FRAMES_AROUND_WORKER = 12 };
enum { WEAK_REFERENCE_OBJECT = 16, PTHREAD_TID = 720 };

bool threads_read(const Heap *heap, GArray *threads) {
  const Interpreter *interpreter = heap->interpreter;
  uint64_t main_state;
  if (!heap_read(heap, interpreter->runtime + interpreter->state.interpreters + WORD_SIZE, &main_state, WORD_SIZE))
    return false;
  uint64_t state = main_state ? heap_word(heap, main_state + interpreter->state.threads) : 0;
  for (; state && threads->len < MAX_THREADS; state = heap_word(heap, state + interpreter->layout->thread.next)) {
    // A thread that has just ended leads nowhere.
    if (heap_word(heap, state + interpreter->layout->thread.interpreter) != main_state)
      return false;
    PythonThread thread = {state, heap_word(heap, state + interpreter->layout->thread.id)};
    g_array_append_val(threads, thread);
  }
  return true;
}

static bool is_frame_of(const Heap *heap, const ChainLink *link, const char *function, const char *file_end) {
  const Layout *layout = heap->interpreter->layout;
  if (!object_is(heap, link->code, TYPE_CODE) ||
      !string_equals(heap, heap_word(heap, link->code + layout->code.name), function))
    return false;
  g_autofree char *file = string_read(heap, heap_word(heap, link->code + layout->code.file));
  return file && g_str_has_suffix(file, file_end);
}

// 0 when the frame has no such variable.
static uint64_t variable_address(const Heap *heap, const ChainLink *link, const char *name) {
  const Layout *layout = heap->interpreter->layout;
  uint64_t names = heap_word(heap, link->code + layout->code.local_names);
  for (uint64_t i = 0; i < MAX_LOCALS; i++)
    if (string_equals(heap, tuple_item(heap, names, i), name))
      return link->address + layout->frame.locals + i * WORD_SIZE;
  return 0;
}

static uint32_t pool_size(const Heap *heap, uint64_t executor_reference) {
  uint64_t executor = heap_word(heap, executor_reference + WEAK_REFERENCE_OBJECT);
  uint64_t size = executor == heap->interpreter->none ? 0 : object_attribute(heap, executor, "_max_workers");
  return object_is(heap, size, TYPE_INT) ? (uint32_t)heap_int(heap, size + INT_DIGITS) : 0;
}

bool worker_read(const Heap *heap, uint64_t thread_state, Worker *worker) {
  g_autoptr(GArray) links = g_array_new(false, false, sizeof(ChainLink));
  if (!chain_read(heap, thread_state, links))
    return false;
  for (guint from_root = 1; from_root <= MIN(links->len, MAX_FRAMES_AROUND_WORKER); from_root++) {
    const ChainLink *link = &g_array_index(links, ChainLink, links->len - from_root);
    if (!is_frame_of(heap, link, "_worker", "concurrent/futures/thread.py"))
      continue;
    // 3.10 does not keep the thread's id, but glibc does.
    uint64_t pthread = heap_word(heap, thread_state + heap->interpreter->layout->thread.pthread);
    *worker = (Worker){
        .queue = heap_reference(heap, variable_address(heap, link, "work_queue")),
        .item_variable = variable_address(heap, link, "work_item"),
        .pool_size = pool_size(heap, heap_reference(heap, variable_address(heap, link, "executor_reference"))),
        .tid = heap_int(heap, pthread + PTHREAD_TID),
    };
    return worker->queue && worker->item_variable;
  }
  return false;
}

// multiprocessing runs the same function in processes, and anyio has another `run`, which starts a loop.
static bool is_worker_function(const Heap *heap, const ChainLink *root, const ChainLink *link) {
  for (const ChainLink *caller = link + 1; caller <= root; caller++)
    if (is_frame_of(heap, caller, "_bootstrap", "/multiprocessing/process.py") ||
        is_frame_of(heap, caller, "run", "/anyio/_core/_eventloop.py"))
      return false;
  return true;
}

const char *worker_of_other_pool(const Heap *heap, uint64_t thread_state) {
  static const struct {
    const char *function, *file_end, *owner;
  } pools[] = {
      {"run", "/anyio/_backends/_asyncio.py", "anyio"},
      {"_work", "/trio/_core/_thread_cache.py", "trio"},
      {"work", "/twisted/_threads/_threadworker.py", "Twisted"},
      {"worker", "/multiprocessing/pool.py", "multiprocessing"},
  };
  g_autoptr(GArray) links = g_array_new(false, false, sizeof(ChainLink));
  if (!chain_read(heap, thread_state, links) || !links->len)
    return NULL;
  const ChainLink *root = &g_array_index(links, ChainLink, links->len - 1);
  for (guint from_root = 1; from_root < MIN(links->len, MAX_FRAMES_AROUND_WORKER); from_root++)
    for (size_t i = 0; i < G_N_ELEMENTS(pools); i++)
      if (is_frame_of(heap, root - from_root, pools[i].function, pools[i].file_end))
        return is_worker_function(heap, root, root - from_root) ? pools[i].owner : NULL;
  return NULL;
}

uint64_t worker_item(const Heap *heap, const Worker *worker) {
  uint64_t item = heap_reference(heap, worker->item_variable);
  return item == heap->interpreter->none ? 0 : item;
}
