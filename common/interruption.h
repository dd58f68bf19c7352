// The system calls that a wake-up cuts short even when no signal handler runs. The kernel restarts all others unseen.
//
// A stop wakes the thread that is stopped. It can wake any other too: while a thread is seized, a signal that the
// process ignores is no longer discarded, and it goes to some thread that is not stopped, as a handled one does.
#pragma once

#include <stdint.h>

typedef enum {
  CUT_NEVER,
  CUT_WAIT,    // fails with EINTR
  CUT_RECEIVE, // on a socket, its first argument: fails with EINTR if that has a timeout, or returns too little
  CUT_SEND,    // returns too little, once it has had to sleep
  CUT_COPY,    // returns too little, whether it sleeps or not
} Cut;

typedef struct {
  long syscall_number;
  const char *name;
  Cut cut;
} Interruption;

// Never NULL.
const Interruption *interruption_of(long syscall_number);

// What stands between such a call and the program.
typedef enum {
  GUARD_NONE,     // no hook
  GUARD_REPEATS,  // the hook makes the call again
  GUARD_FINISHES, // the hook makes it again, or transfers the rest
  GUARD_EXCLUDES, // the hook can do neither, so no stop may overlap the call
} GuardKind;

// A hook keeps this word in its frame during the call, at most GUARD_REACH above the stack pointer, so that the
// recorder can tell the guard of any sleeping thread. It depends on its own address, so a copy means nothing.
static inline uint64_t guard_word(uint64_t address, GuardKind kind) {
  return (address ^ 0xC0DEDBADC0DEDBA0ULL) + kind;
}
enum { GUARD_REACH = 1024 };
