#include <glib.h>

#include "../planted.h"

static gboolean on_tick(void *loop) {
  if (!planted_tick())
    g_main_loop_quit(loop);
  return G_SOURCE_CONTINUE;
}

int main(int argc, char **argv) {
  planted_prepare(argc, argv);
  GMainLoop *loop = g_main_loop_new(NULL, FALSE);
  g_timeout_add(TICK_MS, on_tick, loop);
  g_main_loop_run(loop);
  return 0;
}
