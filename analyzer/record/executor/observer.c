#include "record/executor/observer.h"

#include "preload/shared.h"
#include "record/allowance.h"
#include "record/executor/executor.h"

#include <errno.h>
#include <string.h>
#include <time.h>

enum { MAX_POOLS = 256 };
#define LONGEST_PAUSE_NS (50 * NS_PER_MS)
#define REST_AFTER_NS (20 * NS_PER_MS)
#define PATIENCE_NS (5 * NS_PER_S)
// Looks may take a fiftieth of a core, and 100 ms ahead of that: a burst of jobs is costly, and must be seen closely.
enum { CPU_PRICE = 50, LEAST_PAUSE_PER_COST = 4 };
#define CPU_CREDIT_NS (100 * NS_PER_MS * CPU_PRICE)

static const char not_observed[] = "its ThreadPoolExecutors were not observed";

typedef struct {
  Executor *executor;
  uint32_t size;
  uint64_t queue; // 0 while it stands for no executor
} Pool;

typedef struct {
  Observed *process;
  Interpreter interpreter;
  Crew crew;
  GArray *pools;     // of Pool
  Activity activity; // at the last look that could read the threads
  uint64_t looked_ns;
  uint64_t changed_ns;
  uint64_t due_ns;
  Allowance cpu;
  bool has_asked; // to be told of the next event
} Observation;

static void *start(Observed *process) {
  Interpreter interpreter;
  if (strcmp(process->runtime, "python") != 0 || !interpreter_find(process->target, &interpreter))
    return NULL;
  if (interpreter.trouble) {
    observed_gap(process, GAP_POOL, not_observed, interpreter.trouble,
                 "Use a version of Python that this loopspy supports, or a newer loopspy.");
    return NULL;
  }
  Observation *observation = g_new0(Observation, 1);
  observation->process = process;
  observation->interpreter = interpreter;
  observation->pools = g_array_new(false, false, sizeof(Pool));
  observation->cpu.credit_ns = CPU_CREDIT_NS;
  crew_init(&observation->crew);
  return observation;
}

static Pool *find_pool(GArray *pools, uint64_t queue, uint32_t size) {
  for (guint i = 0; i < pools->len; i++) {
    Pool *pool = &g_array_index(pools, Pool, i);
    if (pool->queue == queue && (queue || pool->size == size))
      return pool;
  }
  return NULL;
}

// A program may make an executor for each request: one that follows another of its size goes on with its record.
static void add_pool(Observation *observation, uint64_t queue, const GPtrArray *workers, Look look) {
  uint32_t size = workers->len;
  for (guint i = 0; i < workers->len; i++)
    size = MAX(size, ((const Hand *)workers->pdata[i])->worker.pool_size);
  Pool *vacant = find_pool(observation->pools, 0, size);
  if (vacant) {
    vacant->queue = queue;
  } else if (observation->pools->len < MAX_POOLS) {
    Pool pool = {executor_new(observation->process, size, look.appeared_ns), size, queue};
    g_array_append_val(observation->pools, pool);
  } else {
    observed_gap(observation->process, GAP_POOL, "some ThreadPoolExecutors were not observed",
                 "the process had more than 256 at once", "Share one executor between requests.");
  }
}

static Activity look_at_pools(Observation *observation, GHashTable *crews, Look look) {
  GHashTableIter each;
  void *queue, *workers;
  for (g_hash_table_iter_init(&each, crews); g_hash_table_iter_next(&each, &queue, &workers);)
    if (!find_pool(observation->pools, GPOINTER_TO_SIZE(queue), 0))
      add_pool(observation, GPOINTER_TO_SIZE(queue), workers, look);
  g_autoptr(Capture) pages = page_cache_new(observation->process->target);
  Heap heap = heap_of_capture(&observation->interpreter, pages);
  g_autoptr(GPtrArray) nobody = g_ptr_array_new();
  Activity most = ACTIVITY_IDLE;
  for (guint i = 0; i < observation->pools->len; i++) {
    Pool *pool = &g_array_index(observation->pools, Pool, i);
    workers = g_hash_table_lookup(crews, GSIZE_TO_POINTER(pool->queue));
    Activity activity = executor_look(pool->executor, &heap, workers ? workers : nobody, look);
    most = MAX(most, activity);
    if (!workers)
      pool->queue = 0;
  }
  return most;
}

static bool has_workers(const Observation *observation) {
  for (guint i = 0; i < observation->pools->len; i++)
    if (g_array_index(observation->pools, Pool, i).queue)
      return true;
  return false;
}

static void note_if_denied(Observation *observation) {
  uint64_t word;
  if (!target_read(observation->process->target, observation->interpreter.runtime, &word, sizeof word) &&
      errno == EPERM)
    observed_gap(observation->process, GAP_POOL, not_observed, "the process may not be inspected",
                 "`loopspy doctor` shows what stands in the way.");
}

static void note_other_pool(Observation *observation) {
  const char *owner = g_steal_pointer(&observation->crew.other_pool);
  if (!owner)
    return;
  g_autofree char *what = g_strdup_printf("%s's thread pool was not observed", owner);
  observed_gap(observation->process, GAP_POOL, what,
               "of Python's pools, only ThreadPoolExecutor has a queue that loopspy reads",
               "To limit the waits of such jobs, give them to a ThreadPoolExecutor, as asyncio.to_thread does.");
}

typedef enum { NEED_NONE, NEED_ANOTHER_LOOK, NEED_STEADY_LOOKS } Need;

static Need look_once(Observation *observation, uint64_t now_ns) {
  g_autoptr(GHashTable) crews =
      crew_update(&observation->crew, &observation->interpreter, observation->process->target, now_ns);
  note_other_pool(observation);
  Activity activity = observation->activity;
  if (crews) {
    activity = look_at_pools(observation, crews, look_at(now_ns, observation->looked_ns));
    observation->looked_ns = now_ns;
  } else {
    note_if_denied(observation);
  }
  if ((crews && activity == ACTIVITY_CHANGED) || observation->crew.newest_ns == now_ns)
    observation->changed_ns = now_ns;
  observation->activity = activity;
  // A worker that has been started or woken shows nothing until it gets a core and the GIL.
  bool may_be_waking = !crews || crew_is_waking(&observation->crew, now_ns);
  if (activity != ACTIVITY_IDLE || now_ns < observation->changed_ns + REST_AFTER_NS)
    return NEED_STEADY_LOOKS;
  return may_be_waking && now_ns < observation->changed_ns + PATIENCE_NS ? NEED_ANOTHER_LOOK : NEED_NONE;
}

static uint64_t cpu_time_ns(void) {
  struct timespec time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec * NS_PER_S + time.tv_nsec;
}

// The pause grows while nothing changes, and when looks have used up their allowance.
static uint64_t choose_due_ns(Observation *observation, Need need, uint64_t cost_ns, uint64_t now_ns) {
  allowance_spend(&observation->cpu, cost_ns * CPU_PRICE, now_ns);
  allowance_grant_by(&observation->cpu, now_ns + MAX(LONGEST_PAUSE_NS, cost_ns * LEAST_PAUSE_PER_COST));
  uint64_t pause_ns = (now_ns - observation->changed_ns) / (need == NEED_STEADY_LOOKS ? 100 : 4);
  return MAX(now_ns + CLAMP(pause_ns, LOOK_INTERVAL_NS, LONGEST_PAUSE_NS), allowance_due_ns(&observation->cpu));
}

static void ask_to_be_told(Observation *observation, unsigned events) {
  *observation->process->wanted_looks = events;
  observation->has_asked = events;
}

static uint64_t look(void *state, uint64_t now_ns) {
  Observation *observation = state;
  if (observation->has_asked && !*observation->process->wanted_looks) {
    observation->has_asked = false;
    observation->changed_ns = observation->due_ns = now_ns;
  }
  if (now_ns < observation->due_ns)
    return observation->due_ns;
  uint64_t cpu_before_ns = cpu_time_ns();
  Need need = look_once(observation, now_ns);
  observation->due_ns = choose_due_ns(observation, need, cpu_time_ns() - cpu_before_ns, now_ns);
  // It asks at least one look before it rests, so that nothing can start unseen in between.
  if (need == NEED_STEADY_LOOKS)
    ask_to_be_told(observation, 0);
  else if (!observation->has_asked)
    ask_to_be_told(observation, LOOK_ON_THREAD_START | (has_workers(observation) ? LOOK_ON_SEMAPHORE : 0));
  else if (need == NEED_NONE)
    observation->due_ns = UINT64_MAX;
  return observation->due_ns;
}

static void flush(void *state, uint64_t now_ns, bool is_end) {
  Observation *observation = state;
  for (guint i = 0; i < observation->pools->len; i++)
    executor_flush(g_array_index(observation->pools, Pool, i).executor, now_ns, is_end);
}

static void stop(void *state) {
  Observation *observation = state;
  for (guint i = 0; i < observation->pools->len; i++)
    executor_free(g_array_index(observation->pools, Pool, i).executor);
  g_array_unref(observation->pools);
  crew_clear(&observation->crew);
  g_free(observation);
}

const Observer EXECUTOR_OBSERVER = {.start = start, .look = look, .flush = flush, .stop = stop};
