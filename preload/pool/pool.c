#include "preload/pool/pool.h"

#include <errno.h>

#include "common/system.h"
#include "preload/pool/discovery.h"
#include "preload/pool/signature.h"
#include "preload/pool/submitter.h"
#include "preload/wipe.h"

Pool pool;
__thread Extent pool_watched;

static bool has_started_unrecorded;

static __thread struct {
  bool holds_pool;
  const void *cancel_mutex; // of the loop whose job it may be cancelling
  const void *job_mutex;    // of the loop whose job it runs
  Worker worker;
} me;

static void prepare(void *memory) {
  SharedPool *shared = memory;
  shared->found_ns = monotonic_ns();
  shared->changed_ns = shared->found_ns;
  shared->kind_count = KIND_OTHER + 1;
}

static SharedPool *share(void) {
  if (!settings.is_recorded || process_is_vfork_child() || !wipe_on_fork(&pool, sizeof pool))
    return NULL;
  int saved_errno = errno;
  (void)mtx_lock(&pool.lock);
  if (!pool.figures.shared && process_join())
    pool.figures.shared = process_share(MESSAGE_POOL, 0, sizeof(SharedPool), prepare);
  (void)mtx_unlock(&pool.lock);
  errno = saved_errno;
  return pool.figures.shared;
}

void pool_note_trouble(Trouble trouble) {
  SharedPool *shared = share();
  if (shared)
    shared->troubles |= 1U << trouble;
}

// What was seen does not fit what is known of libuv, so nothing more of it is read.
static void give_up(void) {
  pool.mutex = NULL;
  pool.figures.shared->troubles |= 1U << (pool.is_proven ? TROUBLE_LOST : TROUBLE_NOT_FOUND);
}

static void follow(const PoolLayout *layout) {
  // To wait after the first job instead would let it run ahead of the others, and use up the budget for samples.
  if (thread_slot())
    thread_wait_for_recorder(thread_slot());
  SharedPool *shared = pool.layout.mutex ? NULL : share();
  if (!shared) {
    discovery_finish();
    has_started_unrecorded = !settings.is_recorded;
    pool_note_trouble(pool.layout.mutex ? TROUBLE_SECOND_POOL : TROUBLE_NOT_FOUND);
    return;
  }
  me = (__typeof__(me)){0}; // in a forked child, it was the parent's
  shared->size = 1;
  pool.layout = *layout;
  pool.mutex = layout->mutex;
}

// Runs after the constructor in preload/load.c, which is linked first.
__attribute__((constructor)) static void tell_of_early_pool(void) {
  if (has_started_unrecorded)
    pool_note_trouble(TROUBLE_EARLY);
}

void pool_note_thread(uintptr_t routine, uintptr_t argument) {
  PoolLayout layout;
  NewThread thread = discovery_note_thread(routine, argument, &layout);
  if (thread == THREAD_FIRST_WORKER)
    follow(&layout);
  else if (thread == THREAD_NEXT_WORKER && pool.mutex)
    pool.figures.shared->size++;
  else if (thread == THREAD_OF_UNKNOWN_POOL)
    pool_note_trouble(TROUBLE_NOT_FOUND);
}

static void update_watched(void) {
  const void *only = me.cancel_mutex ? me.cancel_mutex : me.job_mutex;
  bool watches_all = me.holds_pool || (me.cancel_mutex && me.job_mutex);
  pool_watched = watches_all ? (Extent){0, UINTPTR_MAX} : (Extent){(uintptr_t)only, only != NULL};
}

static bool is_head(const Node *node) {
  return node == pool.layout.heads[0] || node == pool.layout.heads[1] || node == pool.layout.heads[2];
}

static void note_ends(void) {
  for (unsigned i = 0; i < HEAD_COUNT; i++) {
    const Node *head = pool.layout.heads[i];
    pool.fronts[i] = is_head(head->next) || !pool.is_proven ? NULL : head->next;
    pool.tails[i] = head->previous;
  }
}

static const Node *find_submitted(void) {
  for (unsigned i = 0; i < HEAD_COUNT; i++) {
    const Node *tail = pool.layout.heads[i]->previous;
    if (tail != pool.tails[i] && !is_head(tail))
      if (!pool.is_proven || tail->previous == pool.tails[i])
        return tail;
  }
  return NULL;
}

static const Node *find_started(void) {
  for (unsigned i = 0; i < HEAD_COUNT; i++)
    if (pool.fronts[i] && pool.fronts[i] != pool.layout.heads[i]->next && node_is_alone(pool.fronts[i]))
      return pool.fronts[i];
  return NULL;
}

typedef struct {
  SharedThread *slot; // NULL unless a job was submitted by a thread that can be sampled
  uint32_t kind;
  uint32_t signature;
} Submission;

static Submission note_submit(const Node *node, const FrameRecord *frame) {
  JobRequest request;
  if (!(pool.is_proven || probe_is_readable(work_of(node), sizeof(Work))) ||
      !request_read(pool.figures.shared, node, &request)) {
    // At exit libuv queues a bare, static node to end its workers.
    if (!pool.is_proven || !probe_module((uintptr_t)node).size)
      give_up();
    return (Submission){0};
  }
  pool.is_proven = true;
  SharedThread *slot = thread_slot();
  uint32_t signature = slot ? signature_of(slot, frame, &request) : NO_SIGNATURE;
  figures_submit(&pool.figures, node, &request, signature);
  return (Submission){slot, request.kind, signature};
}

static void note_start(const Node *node) {
  JobRequest request;
  if (me.job_mutex || !request_read(pool.figures.shared, node, &request) ||
      !figures_start(&pool.figures, &me.worker, node, &request))
    give_up();
  else
    me.job_mutex = work_loop_mutex(work_of(node));
}

static void note_end(void) {
  me.job_mutex = NULL;
  (void)mtx_lock(&pool.lock);
  while (!figures_end(&pool.figures, &me.worker)) {
    (void)mtx_unlock(&pool.lock);
    worker_gauge(&me.worker);
    (void)mtx_lock(&pool.lock);
  }
  (void)mtx_unlock(&pool.lock);
}

// A signal handler or another preloaded library may lock a mutex that is no loop's while the thread holds the pool's.
static bool ends_in_a_job(const Node *list) {
  return probe_is_readable(list, sizeof *list) && list->previous != list &&
         probe_is_readable(work_of(list->previous), sizeof(Work)) &&
         finished_list_of(work_loop_mutex(work_of(list->previous))) == list;
}

// A cancel may have failed, and the mutex be held for another reason. Of the jobs in the list, only those that were
// cancelled have a work function.
static void note_cancel(const void *loop_mutex) {
  const Node *list = finished_list_of(loop_mutex);
  JobRequest request;
  if (!pool.is_proven || !ends_in_a_job(list) || !work_of(list->previous)->work)
    return;
  (void)mtx_lock(&pool.lock);
  if (request_read(pool.figures.shared, list->previous, &request))
    figures_cancel(&pool.figures, list->previous, &request);
  (void)mtx_unlock(&pool.lock);
}

static Submission note_pool_unlock(const FrameRecord *frame) {
  const Node *started = find_started();
  const Node *submitted = started ? NULL : find_submitted();
  Submission submission = {0};
  if (started || submitted) {
    (void)mtx_lock(&pool.lock);
    if (started)
      note_start(started);
    else
      submission = note_submit(submitted, frame);
    (void)mtx_unlock(&pool.lock);
  }
  note_ends();
  return submission;
}

// Also true in a forked child, whose thread still remembers the parent's pool.
static bool has_no_pool(void) {
  if (LIKELY(pool.mutex))
    return false;
  pool_watched = (Extent){0};
  return true;
}

int pool_lock(void *mutex, MutexCall lock) {
  if (has_no_pool())
    return lock(mutex);
  if (mutex != pool.mutex) {
    if (me.holds_pool)
      me.cancel_mutex = mutex;
    else if (mutex == me.job_mutex)
      note_end();
    update_watched();
    return lock(mutex);
  }
  discovery_finish();
  int result = lock(mutex);
  note_ends();
  me.holds_pool = true;
  me.cancel_mutex = NULL;
  update_watched();
  return result;
}

int pool_unlock(void *mutex, MutexCall unlock) {
  if (has_no_pool())
    return unlock(mutex);
  if (mutex != pool.mutex) {
    if (!me.holds_pool && mutex == me.cancel_mutex) {
      me.cancel_mutex = NULL;
      note_cancel(mutex);
    }
    update_watched();
    return unlock(mutex);
  }
  Submission submission = note_pool_unlock(HOOK_FRAME);
  me.holds_pool = false;
  update_watched();
  int result = unlock(mutex);
  if (submission.slot)
    submitter_sample(pool.figures.shared, submission.slot, submission.kind, submission.signature, HOOK_FRAME);
  return result;
}
