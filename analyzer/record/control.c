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

bool recorder_is_alive(const char *control) {
  Session session = {.address = control ? strtoull(control, NULL, 16) : 0};
  return control && session_is_on(&session);
}

// One that is finishing answers by exiting.
bool recorder_lives_on(const char *control) {
  ask(control, MESSAGE_AWAIT_FILE);
  return recorder_is_alive(control);
}

void recorder_finish(const char *control) {
  ask(control, MESSAGE_FINISH);
}

// A recorder's socket is made before the program starts, so every recorder can be found.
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
    if (session.address >> 32 == session_owner())
      session_ask(&session, MESSAGE_AWAIT_FILE, LONGEST_START_NS);
  }
}
