// Blocks under stacks of several shapes: shapes SCENARIO.
#include "plant.h"

#include <alloca.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

static NOINLINE void compute(void) {
  SPIN() {}
}

static NOINLINE void doze(void) {
  SLEEP();
  KEEP_FRAME();
}

ALWAYS_INLINE void inlined_step(void) {
  SPIN() {}
}

static NOINLINE void holds_inlined(void) {
  inlined_step();
}

// Its caller can be found only from its frame pointer.
static NOINLINE void grows_its_frame(void) {
  volatile char *buffer = alloca(getpid() % 64 + 1);
  doze();
  buffer[0] = 0;
}

static NOINLINE void plain(void) {
  dispatch(compute);
  dispatch(grows_its_frame);
  dispatch(holds_inlined);
}

static NOINLINE void descend(int depth) {
  if (depth)
    descend(depth - 1);
  else
    compute();
  KEEP_FRAME();
}

static NOINLINE void start_descent(void) {
  descend(5000);
  KEEP_FRAME();
}

static void on_signal(int number) {
  (void)number;
  compute();
  KEEP_FRAME();
}

static NOINLINE void take_signal(void) {
  sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal}, NULL);
  raise(SIGUSR1);
  KEEP_FRAME();
}

static NOINLINE void coroutine(void) {
  compute();
  KEEP_FRAME();
}

static NOINLINE void switch_stacks(void) {
  enum { STACK_SIZE = 32 << 10 };
  ucontext_t own;
  ucontext_t other;
  getcontext(&other);
  other.uc_stack = (stack_t){.ss_sp = malloc(STACK_SIZE), .ss_size = STACK_SIZE};
  other.uc_link = &own;
  makecontext(&other, coroutine, 0);
  swapcontext(&own, &other);
  free(other.uc_stack.ss_sp);
}

static NOINLINE void vanish(void) {
  compute();
  fflush(stdout);
  _exit(0);
}

int main(int argc, char **argv) {
  static const struct {
    const char *name;
    void (*callback)(void);
  } scenarios[] = {{"deep", start_descent}, {"signal", take_signal}, {"coroutine", switch_stacks}, {"vanish", vanish}};
  if (argc > 1 && !strcmp(argv[1], "vanish"))
    unlink(argv[0]);
  if (argc < 2)
    plain();
  for (size_t i = 0; argc > 1 && i < sizeof scenarios / sizeof *scenarios; i++)
    if (!strcmp(argv[1], scenarios[i].name))
      dispatch(scenarios[i].callback);
  return 0;
}
