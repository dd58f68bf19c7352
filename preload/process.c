#include "preload/process.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

#include "common/container.h"
#include "common/environment.h"
#include "common/system.h"
#include "common/text.h"
#include "preload/complain.h"
#include "preload/loop.h"
#include "preload/sandbox.h"
#include "preload/yama.h"

Settings settings;
ProcessState process_state;

static const uint64_t JOIN_PATIENCE_NS = NS_PER_S;
static const uint64_t STOP_PATIENCE_NS = 1100 * NS_PER_MS; // a recorder that holds a thread for a second kills itself

extern void lsan_check(void) __asm__("__lsan_do_leak_check") __attribute__((weak));

// Without this, a program built with gcc's AddressSanitizer refuses to start under any preload.
EXPORT const char *asan_options(void) __asm__("__asan_default_options");
const char *asan_options(void) {
  return "verify_asan_link_order=0";
}

static void replace_in_environment(const char *prefix, char *entry) {
  for (char **variable = environ; variable && *variable; variable++)
    if (text_starts_with(*variable, prefix))
      *variable = entry;
}

void process_pass_session_on(void) {
  session_format(&settings.session, settings.session_entry);
  replace_in_environment(SESSION_VARIABLE "=", settings.session_entry);
}

void process_say_unrecorded(const char *const *reason) {
  char text[256] = "";
  for (; *reason; reason++)
    text_append(text, sizeof text, *reason);
  if (system_call_is_denied(SYS_openat) || !session_raise_flag(&settings.session, FLAG_HAS_COMPLAINED))
    complain_once(
        (const char *[]){*settings.name ? settings.name : "a program", " is not being recorded: ", text, NULL});
}

void process_note_refusal(const char *action, int error) {
  session_raise_flag(&settings.session, FLAG_HAS_LOST_PROCESS);
  process_say_unrecorded((const char *[]){"cannot ", action, ": ", strerror(error), NULL});
}

static bool tell(MessageType type, int32_t subject, int attached_fd) {
  int result = session_send(&settings.session, type, subject, settings.name, attached_fd);
  SharedProcess *shared = process_state.shared;
  bool is_missed = shared ? !shared->finished : type == MESSAGE_PROCESS;
  if (result == -ECONNREFUSED && is_missed && !settings.is_cut_off)
    complain_once((const char *[]){"the recorder has gone or is out of reach, so ", settings.name,
                                   " is not being recorded", NULL});
  else if (result < 0 && result != -ECONNREFUSED && type == MESSAGE_PROCESS)
    session_raise_flag(&settings.session, FLAG_HAS_LOST_PROCESS);
  return result == 0;
}

bool process_tell(MessageType type, int32_t subject) {
  return settings.is_recorded && tell(type, subject, NO_ATTACHMENT);
}

void process_check_reach(int connection) {
  settings.is_cut_off = !session_is_on(&settings.session);
  if (settings.is_cut_off)
    session_write(&settings.session, connection, MESSAGE_CUT_OFF, 0, settings.name, NO_ATTACHMENT);
  SYSTEM_CALL(close, connection);
}

// Returns the fd, or -errno. Sealed, as a file that shrank would raise SIGBUS on both sides.
static long make_memory(size_t size) {
  struct rlimit file_size = {0};
  SYSTEM_CALL(prlimit64, 0, RLIMIT_FSIZE, NULL, &file_size);
  if (file_size.rlim_cur < size)
    return -EFBIG; // ftruncate would raise SIGXFSZ
  long fd = SYSTEM_CALL(memfd_create, "loopspy", MFD_CLOEXEC | MFD_ALLOW_SEALING);
  if (fd < 0)
    return fd;
  long result = SYSTEM_CALL(ftruncate, fd, size);
  if (result == 0)
    result = SYSTEM_CALL(fcntl, fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL);
  if (result == 0)
    return fd;
  SYSTEM_CALL(close, fd);
  return result;
}

void *process_share(MessageType type, int32_t subject, size_t size, void (*prepare)(void *memory)) {
  long fd = make_memory(size);
  long address = fd < 0 ? fd : SYSTEM_CALL(mmap, NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
  void *memory = address < 0 ? NULL : (void *)address;
  if (!memory && !tell(MESSAGE_UNWATCHED, (int32_t)-address, NO_ATTACHMENT) && type == MESSAGE_PROCESS)
    session_raise_flag(&settings.session, FLAG_HAS_LOST_PROCESS);
  // A lack of fds or of memory may pass.
  if (!memory && type == MESSAGE_PROCESS && address != -EMFILE && address != -ENFILE && address != -ENOMEM)
    process_say_unrecorded((const char *[]){"cannot share memory: ", strerror((int)-address), NULL});
  if (memory && prepare)
    prepare(memory);
  if (memory && !tell(type, subject, (int)fd)) {
    SYSTEM_CALL(munmap, memory, size);
    memory = NULL;
  }
  if (fd >= 0)
    SYSTEM_CALL(close, fd);
  return memory;
}

static void pause_briefly(void) {
  SYSTEM_CALL(nanosleep, &(struct timespec){.tv_nsec = 20 * NS_PER_US});
}

void process_wait_out_stop(SharedProcess *shared) {
  if (shared->last_stop_ns != STOP_UNDER_WAY)
    return;
  uint64_t deadline_ns = monotonic_ns() + STOP_PATIENCE_NS;
  while (shared->last_stop_ns == STOP_UNDER_WAY) {
    uint64_t now_ns = monotonic_ns();
    // The recorder died during the stop. Ending the stop in its place spares every later call this wait.
    if (now_ns >= deadline_ns)
      atomic_compare_exchange_strong(&shared->last_stop_ns, &(uint64_t){STOP_UNDER_WAY}, now_ns);
    else
      pause_briefly();
  }
}

// LeakSanitizer's check at exit traces the process itself, and dies if the recorder already does.
static void forbid_stops(void) {
  SharedProcess *shared = process_state.shared;
  if (shared) {
    shared->forbids_stops = true;
    process_wait_out_stop(shared);
  }
}

static void prepare_shared(void *memory) {
  ((SharedProcess *)memory)->loaded_ns = settings.loaded_ns;
}

static void join(void) {
  yama_name_recorder();
  process_state.pid = (int)SYSTEM_CALL(getpid);
  process_state.shared = process_share(MESSAGE_PROCESS, 0, sizeof(SharedProcess), prepare_shared);
  if (lsan_check && process_state.shared)
    (void)atexit(forbid_stops); // runs before the sanitizer's handler, which was registered earlier
}

SharedProcess *process_join(void) {
  if (process_state.shared || !settings.is_recorded || process_leave_if_filtered())
    return process_state.shared;
  int tid = (int)SYSTEM_CALL(gettid);
  uint64_t deadline_ns = monotonic_ns() + JOIN_PATIENCE_NS;
  for (int holder = 0; !atomic_compare_exchange_strong(&process_state.joining_tid, &holder, tid); holder = 0) {
    if (holder == tid || monotonic_ns() > deadline_ns)
      return NULL;
    pause_briefly();
  }
  if (!process_state.shared)
    join();
  process_state.joining_tid = 0;
  return process_state.shared;
}

bool process_is_vfork_child(void) {
  return process_state.shared && SYSTEM_CALL(getpid) != process_state.pid;
}

// A filter is inherited, and could kill a child in the library's constructor. `system` passes no hook on its way there.
static void strike_library_from_environment(void) {
  char *entry = settings.preload_entry;
  const char *list = environment_get(environ, PRELOAD_VARIABLE);
  char library[NAME_MAX + 1];
  text_copy(library, sizeof library, text_base_name(entry + sizeof PRELOAD_VARIABLE));
  entry[sizeof PRELOAD_VARIABLE] = 0;
  for (size_t length; list && *list; list += length) {
    length = strcspn(list, ": ");
    length += list[length] != 0;
    char *item = entry + strlen(entry);
    text_append(entry, MIN(sizeof settings.preload_entry, (size_t)(item - entry) + length + 1), list);
    if (strstr(item, library))
      *item = 0;
  }
  replace_in_environment(PRELOAD_VARIABLE "=", entry);
}

void process_keep_library_from_children(void) {
  settings.may_pass_library_on = false;
  settings.has_withdrawn = true;
  strike_library_from_environment();
}

static void stop_for_good(bool may_pass_library_on) {
  settings.is_recorded = false;
  settings.may_pass_library_on = may_pass_library_on;
  if (!may_pass_library_on)
    process_keep_library_from_children();
  process_state.shared = NULL;
}

bool process_leave_if_filtered(void) {
  if (!settings.is_recorded || !sandbox_has_unseen_filter())
    return false;
  session_raise_flag(&settings.session, FLAG_HAS_LOST_PROCESS);
  if (!process_state.shared)
    stop_for_good(true);
  return true;
}

void process_withdraw(bool may_pass_library_on) {
  if (!settings.is_recorded || process_is_vfork_child())
    return;
  // The recorder treats it as an exec, and so makes no more stops.
  SharedProcess *shared = process_state.shared;
  if (shared) {
    shared->exec_ns = monotonic_ns();
    process_wait_out_stop(shared);
  }
  process_tell(MESSAGE_WITHDRAWN, 0);
  stop_for_good(may_pass_library_on);
}

void process_wait_for_recording(void) {
  pid_t pid = (pid_t)SYSTEM_CALL(getpid);
  if (pid == 1 || ((uint64_t)pid == settings.session.first_pid && container_may_end_with(pid)))
    session_ask(&settings.session, MESSAGE_ENDING, SESSION_FINISH_PATIENCE_NS);
}

void process_leave(void) {
  if (!settings.is_recorded || process_is_vfork_child())
    return;
  SharedProcess *shared = process_state.shared;
  if (shared) {
    loop_leave();
    shared->exit_ns = monotonic_ns();
    process_tell(MESSAGE_LOOK, LOOK_AT_LOOPS);
  }
  process_wait_for_recording();
}
