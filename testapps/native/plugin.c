// Built several times with -DWORK=name. Names of one length give libraries of one layout.
#include "plant.h"

#ifndef WORK
#define WORK work
#endif

static NOINLINE void WORK(void) {
  SPIN() {}
}

void plugin_run(void) {
  WORK();
  KEEP_FRAME();
}
