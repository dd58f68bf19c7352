#include <uv.h>

#include "../planted.h"

static void on_tick(uv_timer_t *timer) {
  // Started anew, as a timer that is overdue would run again before the loop had waited.
  bool goes_on = planted_tick();
  uv_update_time(timer->loop);
  if (goes_on)
    uv_timer_start(timer, on_tick, TICK_MS, 0);
}

static void on_crowd(uv_timer_t *timer) {
  (void)timer;
  planted_work();
}

int main(int argc, char **argv) {
  planted_prepare(argc, argv);
  uv_timer_t timer;
  uv_timer_init(uv_default_loop(), &timer);
  uv_timer_start(&timer, on_tick, TICK_MS, 0);
  static uv_timer_t crowd[CROWD_SIZE];
  for (int i = 0; i < planted_crowd(); i++) {
    uv_timer_init(uv_default_loop(), &crowd[i]);
    uv_timer_start(&crowd[i], on_crowd, 3UL * TICK_MS, 0);
  }
  return uv_run(uv_default_loop(), UV_RUN_DEFAULT);
}
