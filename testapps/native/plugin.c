// Built several times with -DWORK=name. Names of one length give libraries of one layout.
#include "plant.h"

#ifndef WORK
#define WORK work
#endif

#ifdef CONSTANT_BYTES
const char constants[CONSTANT_BYTES] = {1};
#endif

static NOINLINE void WORK(void) {
  SPIN() {}
}

void plugin_run(void) {
  WORK();
  KEEP_FRAME();
}

// Blocks at addresses that plugin_run has not shown.
#define JOINED(name, suffix) name##suffix
#define OTHER_WORK(name) JOINED(name, _again)

static NOINLINE void OTHER_WORK(WORK)(void) {
  SLEEP();
  KEEP_FRAME();
}

void plugin_run_again(void) {
  OTHER_WORK(WORK)();
  KEEP_FRAME();
}
