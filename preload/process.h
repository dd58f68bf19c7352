// The process's part in the run: its settings, and the memory that it shares with the recorder.
#pragma once

#include <limits.h>

#include "common/environment.h"
#include "common/session.h"
#include "preload/hook.h"
#include "preload/shared.h"

// Set in the constructor, as a program may clear its environment later.
typedef struct {
  bool is_recorded;
  bool has_withdrawn;       // and keeps the library from its children
  bool may_pass_library_on; // though it has left the run
  bool is_emulated;         // by valgrind
  bool follows;
  bool is_cut_off; // and the recorder knows
  uint64_t loaded_ns;
  Session session;
  char name[PROGRAM_NAME_SIZE];
  char loop_threads[256];
  char session_entry[SESSION_ENTRY_SIZE];
  char preload_entry[PATH_MAX]; // "LD_PRELOAD=" and this library; once it has withdrawn, the others without it
} Settings;
extern Settings settings __attribute__((visibility("hidden")));

static inline const char *process_library_path(void) {
  return settings.preload_entry + sizeof PRELOAD_VARIABLE;
}

// A page of its own, which the kernel wipes in a forked child, however it was forked.
typedef struct {
  _Alignas(4096) SharedProcess *_Atomic shared;
  _Atomic int joining_tid;
  int pid;
  _Atomic unsigned guessed_threads;
} ProcessState;
extern ProcessState process_state __attribute__((visibility("hidden")));

// Call after a change to settings.session, for the programs that this process starts.
void process_pass_session_on(void);

// Says in one line for the whole run that this process is not being recorded. The parts of the reason end with NULL.
void process_say_unrecorded(const char *const *reason);

// The same, when a message or the memory to share was refused with this errno. Also leaves a gap.
void process_note_refusal(const char *action, int error);

// Joins the recorder if this process has not yet. Returns NULL when it cannot.
SharedProcess *process_join(void);

// Makes zeroed memory and sends it to the recorder. Returns NULL on failure. `prepare` runs before it is sent.
void *process_share(MessageType type, int32_t subject, size_t size, void (*prepare)(void *memory));

// Sends a message, and says once on stderr if the recorder has gone.
bool process_tell(MessageType type, int32_t subject);

// Says on an earlier connection, and closes it, if no new one can be made.
void process_check_reach(int connection);

// Takes one of the LOOK_ON_ events.
INLINE void process_note_event(unsigned event) {
  SharedProcess *shared = process_state.shared;
  if (shared && UNLIKELY(shared->wanted_looks & event) && atomic_exchange(&shared->wanted_looks, 0))
    process_tell(MESSAGE_LOOK, LOOK_AT_POOLS);
}

// Returns when no thread is seized. Set exec_ns or forbids_stops first, so that no new stop begins.
void process_wait_out_stop(SharedProcess *shared);

// A vfork child runs on its parent's memory, and must not change what the library knows.
bool process_is_vfork_child(void);

// Leaves the run for good: the library makes no more system calls.
void process_withdraw(bool may_pass_library_on);
// After that, has the programs that this process starts run without the library.
void process_keep_library_from_children(void);

// Leaves a gap and returns true if the thread has got a seccomp filter by a raw system call. The caller must then make
// no system call. It reads a file of /proc, so it is for rare events.
bool process_leave_if_filtered(void);

// Call when the process is about to end. If the recorder could be killed with it, waits for the recording to end first.
void process_wait_for_recording(void);

// Called as the process exits, by exit or by _exit.
void process_leave(void);
