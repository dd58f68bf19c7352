#include "record/control.h"

#include <stdlib.h>

#include "common/session.h"
#include "common/units.h"

// Loading a large program's symbols on a busy machine takes seconds.
static const uint64_t PATIENCE_NS = 20 * NS_PER_S;

static void ask(const char *control, MessageType type) {
  if (control)
    session_ask(&(Session){.address = strtoull(control, NULL, 16)}, type, PATIENCE_NS);
}

void recorder_catch_up(const char *control) {
  ask(control, MESSAGE_CATCH_UP);
}

void recorder_finish(const char *control) {
  ask(control, MESSAGE_FINISH);
}
