// LIBEV_FLAGS chooses the backend.
#include <ev.h>

#include "../planted.h"

static void on_tick(struct ev_loop *loop, ev_timer *timer, int events) {
  (void)events;
  if (!planted_tick())
    ev_timer_stop(loop, timer);
}

int main(int argc, char **argv) {
  planted_prepare(argc, argv);
  struct ev_loop *loop = ev_default_loop(0);
  if (!loop)
    return 1;
  ev_timer timer = {.cb = on_tick, .repeat = TICK_MS / 1000.0};
  ev_timer_again(loop, &timer);
  return ev_run(loop, 0);
}
