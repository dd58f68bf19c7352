#include "record/watch/run.h"

#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "common/system.h"
#include "common/text.h"
#include "record/outputs.h"
#include "record/scribe/scribe.h"
#include "record/watch/inbox.h"
#include "record/watch/programs.h"
#include "record/watch/stop.h"
#include "record/watch/watch.h"

static const uint64_t CHECKPOINT_PERIOD_NS = NS_PER_S;
// How long a daemon has to speak up after its parent's exit.
static const uint64_t DETACHING_NS = NS_PER_S;
// Once the first process has ended, the rest tend to follow; a reader waits this long for the next.
static const uint64_t STRAGGLING_NS = 500 * NS_PER_MS;
static const size_t LARGEST_POOL_MEMORY = 256 << 20;

static struct {
  pid_t first_pid;
  bool has_first_ended;
  uint64_t last_end_ns;
  uint64_t stay_until_ns;
  bool is_told_to_finish;
  GArray *readers; // connections
} run;

static void set_program(Member *member, const char *name) {
  text_copy(member->program, sizeof member->program, name);
  *strchrnul(member->program, ' ') = 0;
}

static void add_child(const Letter *letter) {
  bool is_ours_to_name = letter->message.own_pid == letter->pid && letter->message.subject > 0;
  if (is_ours_to_name && !members_find(letter->message.subject))
    set_program(members_add(letter->message.subject, letter->pid), letter->message.name);
}

static void close_image(Member *member) {
  if (member->image)
    image_close(member->image);
}

static void take_memory(Member *member, const Letter *letter) {
  const Message *message = &letter->message;
  size_t size = message->type == MESSAGE_PROCESS ? sizeof(SharedProcess) : sizeof(SharedThread);
  bool is_pool = message->type == MESSAGE_POOL;
  void *memory = message->type == MESSAGE_PROCESS || member->image
                     ? inbox_map(letter, is_pool ? 1 : size, is_pool ? LARGEST_POOL_MEMORY : size, &size)
                     : NULL;
  if (!memory) {
    scribe_post_gap(&(GapRecord){is_pool ? GAP_POOL : GAP_LOOPS, message->name, "a process was not watched",
                                 "the recorder could not map the memory that it shared",
                                 "Use a library and a command of the same version, and raise ulimit -n."});
  } else if (message->type == MESSAGE_PROCESS) {
    close_image(member);
    image_open(member, memory, message->name, message->own_pid != letter->pid);
  } else if (is_pool) {
    account_post_memory(member->image->account, memory, size);
  } else {
    image_add_thread(member->image, memory, message->subject);
  }
}

static void note_unwatched(const Message *message) {
  g_autofree char *why = g_strdup_printf("it could not make memory to share: %s", g_strerror(message->subject));
  scribe_post_gap(&(GapRecord){GAP_LOOPS, message->name, "a process was not watched", why,
                               "Raise the limits on open files and file size (ulimit -n, ulimit -f)."});
}

static void receive_from_member(Member *member, const Letter *letter) {
  const Message *message = &letter->message;
  switch (message->type) {
  case MESSAGE_STARTED:
    close_image(member);
    set_program(member, message->name);
    break;
  case MESSAGE_CHILD:
    add_child(letter);
    break;
  case MESSAGE_PROGRAM:
    if (!(message->subject & PROGRAM_IS_SPAWNED))
      set_program(member, message->name);
    programs_inspect(message->name, letter->attached_fd, message->subject);
    break;
  case MESSAGE_DETACHING:
    run.stay_until_ns = monotonic_ns() + DETACHING_NS;
    break;
  case MESSAGE_PROCESS:
  case MESSAGE_THREAD:
  case MESSAGE_POOL:
    take_memory(member, letter);
    break;
  case MESSAGE_UNWATCHED:
    note_unwatched(message);
    break;
  case MESSAGE_CUT_OFF:
    scribe_post_gap(
        &(GapRecord){GAP_LOOPS, message->name, "loops that start in another network namespace are not watched",
                     "the recorder cannot be reached from there", "Start the recording inside that namespace."});
    break;
  case MESSAGE_WITHDRAWN:
    close_image(member);
    scribe_post_gap(&(GapRecord){GAP_LOOPS, message->name, "a process was not watched once it had sandboxed itself",
                                 "its seccomp filter could kill it for the library's system calls",
                                 "Turn its sandbox off for the recording."});
    break;
  case MESSAGE_LOOK:
    if (member->image && message->subject == LOOK_AT_POOLS)
      account_post_look(member->image->account);
    break;
  default:
    break;
  }
}

static void receive(Letter *letter) {
  MessageType type = letter->message.type;
  if (type != MESSAGE_CATCH_UP && type != MESSAGE_FINISH && type != MESSAGE_INIT_EXITS) {
    receive_from_member(members_add(letter->pid, letter->message.parent_pid), letter);
    return;
  }
  run.is_told_to_finish |= type == MESSAGE_FINISH || (type == MESSAGE_INIT_EXITS && letter->pid == 1);
  g_array_append_val(run.readers, letter->connection);
  letter->connection = -1;
}

static void bury(Member *member) {
  close_image(member);
  run.has_first_ended |= member->pid == run.first_pid;
}

// Returns when to try again.
static uint64_t answer_readers(uint64_t now_ns) {
  uint64_t due_ns = run.has_first_ended ? MAX(run.last_end_ns + STRAGGLING_NS, run.stay_until_ns) : 0;
  if (now_ns < due_ns)
    return run.readers->len ? due_ns : UINT64_MAX;
  for (guint i = 0; i < run.readers->len; i++)
    scribe_post_checkpoint(g_array_index(run.readers, int, i));
  g_array_set_size(run.readers, 0);
  return UINT64_MAX;
}

enum { INBOX, ENDS, STOPS, SOURCE_COUNT };

static void sleep_until(struct pollfd sources[SOURCE_COUNT], uint64_t due_ns) {
  uint64_t now_ns = monotonic_ns();
  struct timespec timeout = timespec_of(due_ns > now_ns ? due_ns - now_ns : 0);
  ppoll(sources, SOURCE_COUNT, &timeout, NULL);
}

// A process's letters were all sent before it ended, so it is buried only when the inbox is empty. A reader may have
// written just after an end that the poll missed.
static bool take_news(const struct pollfd sources[SOURCE_COUNT], bool is_checkpoint) {
  if (sources[STOPS].revents || stop_is_pending())
    stop_collect();
  if (!sources[INBOX].revents && !sources[ENDS].revents && !is_checkpoint)
    return true;
  if (!inbox_deliver(receive))
    return false;
  if (sources[ENDS].revents || is_checkpoint || run.readers->len)
    members_note_ends(is_checkpoint || run.readers->len);
  if (!members_have_ended())
    return true;
  if (!inbox_deliver(receive))
    return false;
  members_remove(false, bury);
  run.last_end_ns = monotonic_ns();
  return true;
}

void run_watch(const Session *session, int listener, pid_t first_pid, const char *first_name) {
  struct pollfd sources[SOURCE_COUNT] = {[INBOX] = {inbox_prepare(listener, session->secret), POLLIN, POLLIN},
                                         [ENDS] = {members_prepare(), POLLIN, 0},
                                         [STOPS] = {stop_prepare(), POLLIN, 0}};
  watch_set_threshold(session->threshold_ns);
  run.first_pid = first_pid;
  run.readers = g_array_new(false, false, sizeof(int));
  set_program(members_add(first_pid, 0), first_name);
  for (uint64_t checkpoint_ns = monotonic_ns() + CHECKPOINT_PERIOD_NS;;) {
    bool is_checkpoint = monotonic_ns() >= checkpoint_ns;
    bool is_up_to_date = take_news(sources, is_checkpoint);
    uint64_t now_ns = monotonic_ns();
    if (run.is_told_to_finish || (is_up_to_date && !members_count() && now_ns >= run.stay_until_ns))
      break;
    uint64_t due_ns = images_look(now_ns);
    if (is_checkpoint) {
      scribe_post_checkpoint(NO_READER);
      checkpoint_ns = now_ns + CHECKPOINT_PERIOD_NS;
      if (run.has_first_ended)
        outputs_release_pipe();
    }
    uint64_t answer_ns = is_up_to_date ? answer_readers(now_ns) : now_ns;
    uint64_t check_ns = stop_is_pending() || !members_count() ? now_ns + STOP_CHECK_NS : checkpoint_ns;
    sleep_until(sources, MIN(MIN(due_ns, answer_ns), MIN(check_ns, checkpoint_ns)));
  }
  if (run.has_first_ended)
    images_note_survivors();
  members_remove(true, bury);
}
