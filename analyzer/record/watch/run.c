#include "record/watch/run.h"

#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/system.h"
#include "common/system_calls.h"
#include "common/text.h"
#include "record/outputs.h"
#include "record/scribe/raw_waits.h"
#include "record/scribe/scribe.h"
#include "record/watch/inbox.h"
#include "record/watch/init_tracer.h"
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
  bool has_lost_process;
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

static void note_filtered(const Message *message) {
  const SystemCall *call = &SYSTEM_CALLS[(size_t)message->subject % SYSTEM_CALL_COUNT];
  g_autofree char *what = g_strdup_printf("%s was not watched", message->name);
  g_autofree char *why = g_strconcat(system_call_denial(call), call->name, NULL);
  // Its children are not watched either, so --process must not rule the gap out by its name.
  scribe_post_gap(&(GapRecord){GAP_LOOPS, NULL, what, why, "Allow that system call for the recording."});
}

static void check_for_lost_process(void) {
  struct stat flag;
  if (run.has_lost_process || fstat(FLAG_HAS_LOST_PROCESS, &flag) < 0 || flag.st_size)
    return;
  run.has_lost_process = true;
  scribe_post_gap(&(GapRecord){GAP_LOOPS, NULL, "a process was not watched",
                               "a seccomp filter, or a lack of fds, kept it from reaching the recorder",
                               "Allow it AF_UNIX sockets and turn its sandbox off, or raise ulimit -n."});
}

static void receive_from_member(Member *member, const Letter *letter) {
  const Message *message = &letter->message;
  switch (message->type) {
  case MESSAGE_STARTED:
    close_image(member);
    set_program(member, message->name);
    raw_waits_follow(member->pid, message->name);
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
                                 "its seccomp filter forbids some of the library's system calls",
                                 "Turn its sandbox off for the recording."});
    break;
  case MESSAGE_FILTERED:
    close_image(member);
    note_filtered(message);
    break;
  case MESSAGE_NAMES_TRACER:
    member->has_own_tracer = true;
    break;
  case MESSAGE_LOOK:
    if (member->image && message->subject == LOOK_AT_POOLS)
      account_post_look(member->image->account);
    break;
  default:
    break;
  }
}

static void keep_waiting(Letter *letter) {
  g_array_append_val(run.readers, letter->connection);
  letter->connection = -1;
}

// The sender counts as ended, so the recording can end while it waits. With others alive it may be a daemon's parent,
// which must not be kept; only init's own child, if it has shown a loop, waits for them to follow.
static void receive_ending(Letter *letter) {
  run.is_told_to_finish |= letter->pid == 1;
  if (letter->pid == run.first_pid && letter->pid != 1) {
    Member *member = members_add(letter->pid, letter->message.parent_pid);
    members_note_ends(true);
    bool is_last = members_alive() == 1 && monotonic_ns() >= run.stay_until_ns;
    if (init_tracer_is_attached() || (!is_last && (letter->message.parent_pid != 1 || !member->image)))
      return;
    members_note_end(member);
  }
  keep_waiting(letter);
}

static void receive(Letter *letter) {
  MessageType type = letter->message.type;
  run.is_told_to_finish |= type == MESSAGE_FINISH;
  if (type == MESSAGE_ENDING)
    receive_ending(letter);
  else if (type == MESSAGE_AWAIT_FILE)
    letter->connection = scribe_post_hang_up(letter->connection) ? -1 : letter->connection;
  else if (type == MESSAGE_CATCH_UP || type == MESSAGE_FINISH)
    keep_waiting(letter);
  else
    receive_from_member(members_add(letter->pid, letter->message.parent_pid), letter);
}

static void bury(Member *member) {
  close_image(member);
  raw_waits_forget(member->pid);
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

void run_watch(const Session *session, const char *first_name) {
  struct pollfd sources[SOURCE_COUNT] = {
      [INBOX] = {inbox_prepare(SESSION_LISTENER_FD, session->secret), POLLIN, POLLIN},
      [ENDS] = {members_prepare(), POLLIN, 0},
      [STOPS] = {stop_prepare(), POLLIN, 0}};
  watch_set_threshold(session->threshold_ns);
  run.first_pid = (pid_t)session->first_pid;
  run.readers = g_array_new(false, false, sizeof(int));
  set_program(members_add(run.first_pid, 0), first_name);
  raw_waits_follow(run.first_pid, first_name);
  for (uint64_t checkpoint_ns = monotonic_ns() + CHECKPOINT_PERIOD_NS;;) {
    bool is_checkpoint = monotonic_ns() >= checkpoint_ns;
    bool is_up_to_date = take_news(sources, is_checkpoint);
    if (is_checkpoint || run.readers->len)
      check_for_lost_process();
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
  check_for_lost_process();
  if (run.has_first_ended)
    images_note_survivors();
  members_remove(true, bury);
}
