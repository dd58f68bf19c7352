// Stops a thread with ptrace, for as long as it takes to copy its registers and stack.
#pragma once

#include "common/arch.h"
#include "stacks/target.h"

typedef struct {
  // Called last before the thread is seized, after a system call.
  bool (*is_safe)(void *context);
  // Called while the thread stands still.
  void (*copy)(void *context, const ThreadRegisters *registers);
  // Called once it has gone, or it and every other thread that had stopped run again. The pause was no longer than
  // this.
  void (*resumed)(void *context, uint64_t pause_ns);
  void *context;
} StopHandler;

// Returns an fd that is readable when stop_collect has work.
int stop_prepare(void);

// Other work waits this long for a stop, so that it does not lengthen the pause.
#define PROMPT_STOP_NS (300 * NS_PER_US)

// Returns 0, or the errno of a thread that cannot be seized: EBUSY when it is not safe. The handler may run before this
// returns, or much later: a thread stops only when it has a core and has left the kernel.
int stop_begin(Target *target, pid_t tid, StopHandler handler);

// Serves the threads that have stopped. While stop_is_pending, call it at least every STOP_CHECK_NS.
void stop_collect(void);
bool stop_is_pending(void);
#define STOP_CHECK_NS (100 * NS_PER_MS)

// The handler will not be called.
void stop_forget(pid_t tid);
