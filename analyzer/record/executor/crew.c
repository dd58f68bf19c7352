#include "record/executor/crew.h"

#include "common/units.h"
#include "stacks/cpython/gil.h"

#include <string.h>

// A new thread takes a moment to reach the worker's function. It is examined ever more rarely, up to this age.
#define OLDEST_EXAM_NS (60 * NS_PER_S)
#define NEW_FOR_NS NS_PER_S

static GHashTable *new_hands(void) {
  return g_hash_table_new_full(NULL, NULL, NULL, g_free);
}

void crew_init(Crew *crew) {
  *crew = (Crew){.hands = new_hands()};
}

void crew_clear(Crew *crew) {
  g_hash_table_unref(crew->hands);
}

static Hand *take_hand(Crew *crew, PythonThread thread, uint64_t now_ns) {
  void *hand;
  if (g_hash_table_steal_extended(crew->hands, GSIZE_TO_POINTER(thread.id), NULL, &hand))
    return hand;
  crew->newest_ns = now_ns;
  return g_memdup2(&(Hand){.thread = thread, .found_ns = now_ns}, sizeof(Hand));
}

static void examine(Crew *crew, Hand *hand, const Heap *heap, uint64_t now_ns) {
  if (hand->worker.queue || now_ns < hand->next_exam_ns)
    return;
  if (!worker_read(heap, hand->thread.state, &hand->worker))
    hand->worker = (Worker){0};
  const char *other_pool = hand->worker.queue ? NULL : worker_of_other_pool(heap, hand->thread.state);
  crew->other_pool = other_pool ?: crew->other_pool;
  uint64_t age_ns = now_ns - hand->found_ns;
  hand->next_exam_ns = age_ns < OLDEST_EXAM_NS && !other_pool ? now_ns + age_ns / 2 : UINT64_MAX;
}

static GHashTable *group_by_queue(GHashTable *hands) {
  GHashTable *groups = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
  GHashTableIter each;
  void *hand;
  for (g_hash_table_iter_init(&each, hands); g_hash_table_iter_next(&each, NULL, &hand);) {
    void *queue = GSIZE_TO_POINTER(((Hand *)hand)->worker.queue);
    if (!queue)
      continue;
    if (!g_hash_table_contains(groups, queue))
      g_hash_table_insert(groups, queue, g_ptr_array_new());
    g_ptr_array_add(g_hash_table_lookup(groups, queue), hand);
  }
  return groups;
}

// Copies all that a look reads, if the threads are as they were, with one system call.
static void fetch_known(const Crew *crew, Capture *capture) {
  enum { THREAD_STATE_SIZE = 256 }; // holds every field that is read
  g_autoptr(GArray) spans = g_array_new(false, false, sizeof(Span));
  GHashTableIter each;
  void *value;
  for (g_hash_table_iter_init(&each, crew->hands); g_hash_table_iter_next(&each, NULL, &value);) {
    const Hand *hand = value;
    Span parts[] = {{hand->thread.state, THREAD_STATE_SIZE}, {hand->worker.item_variable, WORD_SIZE}};
    g_array_append_vals(spans, parts, hand->worker.queue ? 2 : 1);
  }
  capture_fetch(capture, (const Span *)spans->data, spans->len);
}

static bool read_hands(Crew *crew, const Heap *heap, uint64_t now_ns) {
  g_autoptr(GArray) threads = g_array_new(false, false, sizeof(PythonThread));
  if (!threads_read(heap, threads))
    return false;
  GHashTable *hands = new_hands();
  for (guint i = 0; i < threads->len; i++) {
    Hand *hand = take_hand(crew, g_array_index(threads, PythonThread, i), now_ns);
    examine(crew, hand, heap, now_ns);
    hand->item = worker_item(heap, &hand->worker);
    hand->holds_gil = thread_holds_gil(heap, hand->thread.state);
    g_hash_table_insert(hands, GSIZE_TO_POINTER(hand->thread.id), hand);
  }
  g_hash_table_unref(crew->hands);
  crew->hands = hands;
  return true;
}

GHashTable *crew_update(Crew *crew, const Interpreter *interpreter, Target *target, uint64_t now_ns) {
  g_autoptr(Capture) pages = page_cache_new(target);
  fetch_known(crew, pages);
  Heap heap = heap_of_capture(interpreter, pages);
  return read_hands(crew, &heap, now_ns) ? group_by_queue(crew->hands) : NULL;
}

bool crew_is_waking(const Crew *crew, uint64_t now_ns) {
  GHashTableIter each;
  void *value;
  for (g_hash_table_iter_init(&each, crew->hands); g_hash_table_iter_next(&each, NULL, &value);) {
    const Hand *hand = value;
    if (hand->holds_gil || (!hand->worker.queue && now_ns < hand->found_ns + NEW_FOR_NS))
      return true;
  }
  return false;
}

static bool read_is_runnable(Target *target, pid_t tid, bool *is_runnable) {
  g_autofree char *path = g_strdup_printf("/proc/%d/task/%d/stat", target_pid(target), tid);
  g_autofree char *text = NULL;
  const char *after_name = g_file_get_contents(path, &text, NULL, NULL) ? strrchr(text, ')') : NULL;
  *is_runnable = after_name && g_str_has_prefix(after_name, ") R");
  return after_name;
}

bool crew_probe(Target *target, const GPtrArray *workers, bool *is_computing) {
  // Workers that run Python take turns at the GIL. All but one are asleep, and yet more of them would not help.
  for (guint i = 0; i < workers->len; i++) {
    *is_computing = ((const Hand *)workers->pdata[i])->holds_gil;
    if (*is_computing)
      return true;
  }
  const Hand *hand = workers->len ? workers->pdata[g_random_int_range(0, workers->len)] : NULL;
  return hand && hand->item && read_is_runnable(target, hand->worker.tid, is_computing);
}
