#include "record/control.h"

#include <glib.h>
#include <stdlib.h>
#include <string.h>

#include "common/session.h"
#include "common/system.h"

// Loading a large program's symbols on a busy machine takes seconds.
static const uint64_t PATIENCE_NS = 20 * NS_PER_S;
static const uint64_t LONGEST_START_NS = 2 * NS_PER_S;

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

static bool has_just_started(uint64_t address) {
  for (uint64_t age_ns = 0; age_ns <= LONGEST_START_NS; age_ns += NS_PER_S)
    if (address >> 32 == session_birthmark(monotonic_ns() - age_ns))
      return true;
  return false;
}

// A recorder's socket is made before the program starts, and it hangs up on a stranger only once its file is there.
void recorders_await_starting(void) {
  static const char NAME[] = " @" SESSION_SOCKET_PREFIX;
  static bool has_waited;
  if (has_waited)
    return;
  has_waited = true;
  g_autofree char *sockets = NULL;
  g_file_get_contents("/proc/net/unix", &sockets, NULL, NULL);
  for (char *at = sockets; at && (at = strstr(at, NAME));) {
    Session session = {.address = strtoull(at + strlen(NAME), &at, 10)};
    if (has_just_started(session.address))
      session_ask(&session, MESSAGE_LOOK, LONGEST_START_NS);
  }
}
