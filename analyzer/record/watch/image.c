#include "record/watch/image.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/system.h"
#include "common/system_calls.h"
#include "record/scribe/scribe.h"
#include "record/watch/rights.h"
#include "record/watch/watch.h"
#include "record/watch/yama.h"

enum { MOST_THREADS = 4096 };
// An exec that has neither failed nor loaded the library by now has started a program without it.
static const uint64_t EXEC_PATIENCE_NS = 2 * NS_PER_S;
static const uint64_t QUOTA_SEARCH_NS = 5 * NS_PER_S;

static GQueue images = G_QUEUE_INIT;
static unsigned thread_count;

void image_open(Member *member, SharedProcess *shared, const char *name, bool is_in_other_namespace) {
  Image *image = g_new0(Image, 1);
  g_autofree char *folder = g_strdup_printf("/proc/%d", member->pid);
  image->member = member;
  image->shared = shared;
  image->process_fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
  image->is_in_other_namespace = is_in_other_namespace;
  image->target = target_open(member->pid);
  target_note_load(image->target, shared->loaded_ns);
  image->tracer = rights()->may_read ? tracer_new(image->target) : NULL;
  image->account = account_open(image->target, image->tracer, shared, name);
  image->watches = g_ptr_array_new();
  image->quota_fd = -1;
  member->image = image;
  g_queue_push_tail(&images, image);
}

static void note_unwatched(const Image *image, const char *why, const char *remedy) {
  scribe_post_gap(
      &(GapRecord){GAP_LOOPS, account_name(image->account), "a thread's loop was not watched", why, remedy});
}

void image_add_thread(Image *image, SharedThread *slot, pid_t own_tid) {
  if (thread_count == MOST_THREADS) {
    munmap(slot, sizeof *slot);
    note_unwatched(image, "the run has more than 4096 loops at once", "Record fewer processes at a time.");
    return;
  }
  // Whatever the tid, it is only ever looked up under this process's own folder.
  pid_t tid = image->is_in_other_namespace ? procfs_outer_tid(image->process_fd, own_tid) : own_tid;
  Watch *watch = watch_open(image, slot, tid);
  watch->own_tid = own_tid;
  g_ptr_array_add(image->watches, watch);
  thread_count++;
}

static void close_watch(Image *image, guint index, uint64_t end_ns, Departure departure) {
  watch_close(g_ptr_array_steal_index_fast(image->watches, index), end_ns, departure);
  thread_count--;
}

void image_close(Image *image) {
  uint64_t now_ns = monotonic_ns();
  uint64_t left_ns = image->shared->exec_ns ? image->shared->exec_ns : image->shared->exit_ns;
  uint64_t end_ns = left_ns ? MIN(left_ns, now_ns) : now_ns;
  Departure departure = left_ns ? DEPARTURE_EXITED : image->member->has_ended ? DEPARTURE_KILLED : DEPARTURE_LIVES_ON;
  while (image->watches->len)
    close_watch(image, image->watches->len - 1, end_ns, departure);
  if (image->shared->unwatched_threads)
    note_unwatched(image, "it could not share memory with the recorder, as when no fd is free",
                   "Raise the limits on open files and file size (ulimit -n, ulimit -f).");
  image->shared->finished = true;
  account_close(image->account, end_ns);
  g_queue_remove(&images, image);
  image->member->image = NULL;
  SYSTEM_CALL(close, image->process_fd);
  SYSTEM_CALL(close, image->quota_fd);
  if (image->tracer)
    tracer_unref(image->tracer);
  target_unref(image->target);
  g_ptr_array_unref(image->watches);
  g_free(image);
}

void images_note_survivors(void) {
  for (GList *link = images.head; link; link = link->next) {
    const Image *image = link->data;
    if (image->watches->len && !image->member->has_ended && !image->shared->exit_ns)
      scribe_post_gap(&(GapRecord){GAP_DETAIL, account_name(image->account),
                                   "a loop outlived the command, and was followed no further",
                                   "the recording ends with the command", "Have the command wait for the process."});
  }
}

static uint64_t look_at(Image *image, uint64_t now_ns) {
  uint64_t exec_ns = image->shared->exec_ns;
  if (exec_ns && now_ns > exec_ns && now_ns - exec_ns > EXEC_PATIENCE_NS) {
    image_close(image);
    return UINT64_MAX;
  }
  uint64_t next_ns = UINT64_MAX;
  for (guint i = image->watches->len; i-- > 0;) {
    Watch *watch = image->watches->pdata[i];
    uint64_t exit_ns = watch->slot->exit_ns;
    uint64_t due_ns = exit_ns ? UINT64_MAX : watch_look(watch, now_ns);
    next_ns = MIN(next_ns, due_ns);
    if (exit_ns)
      close_watch(image, i, MIN(exit_ns, monotonic_ns()), DEPARTURE_EXITED);
  }
  return next_ns;
}

uint64_t images_look(uint64_t now_ns) {
  uint64_t next_ns = UINT64_MAX;
  for (GList *link = images.head, *following; link; link = following) {
    following = link->next;
    uint64_t due_ns = look_at(link->data, now_ns);
    next_ns = MIN(next_ns, due_ns);
  }
  return next_ns;
}

uint64_t image_throttles(Image *image, uint64_t now_ns) {
  if (image->quota_fd < 0 && now_ns >= image->next_quota_search_ns) {
    image->quota_fd = procfs_open_quota(image->process_fd);
    image->next_quota_search_ns = now_ns + QUOTA_SEARCH_NS;
  }
  return procfs_throttles(image->quota_fd);
}

// Reading a link in /proc takes the same rights as tracing, apart from Yama's consent.
static const YamaObstacle *find_yama_obstacle(const Image *image, Loss loss) {
  char root[2];
  target_assume_rights(image->target);
  bool has_other_rights = readlinkat(image->process_fd, "root", root, sizeof root) > 0;
  target_restore_rights(image->target);
  bool may_be_filter = loss == LOSS_RUNNING_STACKS && system_call_is_denied(SYS_ptrace);
  bool is_only_a_guess = yama_needs_naming() && !image->member->has_own_tracer;
  if (loss == LOSS_TO_DEBUGGER || !image->tracer || !has_other_rights || (may_be_filter && is_only_a_guess))
    return NULL;
  return yama_obstacle(image->member->has_own_tracer);
}

void image_note_loss(Image *image, Loss loss, int error) {
  static const char PERMIT[] = "Give the recorder CAP_SYS_PTRACE (docker run --cap-add SYS_PTRACE). `loopspy doctor` "
                               "shows what stands in the way.";
  static const GapRecord GAPS[] = {
      [LOSS_ALL_STACKS] = {.what = "blocks were timed, but their stacks could not be read",
                           .why = "the process may not be inspected, as after it has changed its user",
                           .remedy = PERMIT},
      [LOSS_RUNNING_STACKS] = {.what = "no stack was taken while the loop was computing",
                               .why = "ptrace is denied",
                               .remedy = PERMIT},
      [LOSS_TO_DEBUGGER] = {.what = "no stack was taken while the loop was computing",
                            .why = "a debugger or tracer holds the thread",
                            .remedy = "Record without the debugger."},
  };
  bool is_denial = error == EPERM || error == EACCES || error == ENOSYS;
  // The kernel also refuses a process that is exiting.
  if (!is_denial || image->said_gaps >> loss & 1 || image->shared->exit_ns || image->shared->exec_ns)
    return;
  image->said_gaps |= 1U << loss;
  GapRecord gap = GAPS[loss];
  gap.process = account_name(image->account);
  const YamaObstacle *yama = find_yama_obstacle(image, loss);
  if (loss == LOSS_RUNNING_STACKS && rights()->stop_barred) {
    gap.why = rights()->stop_barred;
    gap.remedy = rights()->stop_remedy;
  } else if (yama) {
    gap.why = yama->why;
    gap.remedy = yama->remedy;
  }
  scribe_post_gap(&gap);
}
