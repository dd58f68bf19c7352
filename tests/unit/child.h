// For tests of the stack readers: a forked child that runs a function of the test's own, and is stopped in it.
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/arch.h"
#include "stacks/trace.h"

#define NOINLINE __attribute__((noinline))
// After a call, keeps it from becoming a jump.
#define KEEP_FRAME() __asm__ volatile("" ::: "memory")

// Memory that the test and the child share.
static volatile struct {
  int parked_line;
  int departures; // how often the test has let the child go on
  uint64_t words[8];
} * mailbox;

// Spins on one line, until the test lets the child go on.
#define PARK()                                                                                                         \
  for (int departures = mailbox->departures; mailbox->departures == departures;)                                       \
  mailbox->parked_line = __LINE__

static inline void child_await(pid_t pid) {
  while (!mailbox->parked_line) {
    assert_int_equal(waitpid(pid, NULL, WNOHANG), 0);
    g_usleep(100);
  }
}

// Returns when the child has parked.
static inline pid_t child_start(void (*body)(void)) {
  if (!mailbox)
    mailbox = mmap(NULL, sizeof *mailbox, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  mailbox->parked_line = 0;
  pid_t pid = fork();
  if (!pid) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_DUMPABLE, 1); // which the test is not, once it has acted as another user
    body();
    _exit(0);
  }
  child_await(pid);
  return pid;
}

// Returns when the child has parked on another line.
static inline void child_go_on(pid_t pid) {
  int line = mailbox->parked_line;
  mailbox->departures++;
  while (mailbox->parked_line == line) {
    assert_int_equal(waitpid(pid, NULL, WNOHANG), 0);
    g_usleep(100);
  }
}

static inline void child_end(pid_t pid) {
  kill(pid, SIGKILL);
  assert_int_equal(waitpid(pid, NULL, 0), pid);
}

static inline Registers child_registers(pid_t pid) {
  ThreadRegisters stopped;
  assert_int_equal(ptrace(PTRACE_GETREGS, pid, 0, &stopped), 0);
  Registers registers = {.known = (1 << REGISTER_COUNT) - 1};
  registers_in_dwarf_order(&stopped, registers.values);
  return registers;
}

// The child stays stopped until child_release.
static inline Registers child_stop(pid_t pid) {
  assert_int_equal(ptrace(PTRACE_SEIZE, pid, 0, 0), 0);
  assert_int_equal(ptrace(PTRACE_INTERRUPT, pid, 0, 0), 0);
  assert_int_equal(waitpid(pid, NULL, __WALL), pid);
  return child_registers(pid);
}

static inline void child_release(pid_t pid) {
  assert_int_equal(ptrace(PTRACE_DETACH, pid, 0, 0), 0);
}

// Copies and decodes the child's stack.
static inline Trace *child_sample(pid_t pid, Tracer *tracer) {
  Registers registers = child_stop(pid);
  Trace *trace = trace_copy(tracer, &registers, false, 0, &(RuntimeHints){0});
  child_release(pid);
  assert_non_null(trace);
  trace_decode(trace);
  return trace;
}

static inline Tracer *child_tracer(pid_t pid) {
  Target *target = target_open(pid);
  Tracer *tracer = tracer_new(target);
  target_unref(target);
  return tracer;
}

static inline int stack_index_of(const Stack *stack, const char *function) {
  for (uint32_t i = 0; i < stack->depth; i++)
    if (!g_strcmp0(stack->frames[i]->function, function))
      return (int)i;
  return -1;
}
