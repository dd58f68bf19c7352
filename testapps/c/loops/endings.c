// What follows a loop's last wait: a callback in some shapes, the clean-up in others. The first argument names one.
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>
#include <uv.h>

#include "../planted.h"

enum { TURNS = 20, SLOW_MS = 150 };
static volatile int turns = TURNS;

NAMED static void dawdle(void) {
  PLANT(usleep(SLOW_MS * 1000));
}

NAMED static void hang(void) {
  alarm(1);
  pause();
}

NAMED static void on_turn(int turn, void (*last)(void)) {
  if (turn == turns - 1)
    last();
}

NAMED static int run_once(int epoll_fd) {
  struct epoll_event event;
  return epoll_wait(epoll_fd, &event, 1, TICK_MS) + 1;
}

NAMED static void serve_then_clean_up(void (*last)(void)) {
  struct pollfd polled = {eventfd(0, 0), POLLIN, 0};
  for (int turn = 0; turn < turns; turn++)
    poll(&polled, 1, TICK_MS);
  last();
  close(polled.fd);
}

NAMED static void call_back_after_a_helper(void (*last)(void)) {
  int epoll_fd = epoll_create1(0);
  for (int turn = 0; turn < turns; turn++) {
    run_once(epoll_fd);
    on_turn(turn, last);
  }
}

static void do_nothing(uv_timer_t *timer) {
  (void)timer;
}

static uv_loop_t *ticking_loop(void) {
  static uv_timer_t timer;
  uv_timer_init(uv_default_loop(), &timer);
  uv_timer_start(&timer, do_nothing, TICK_MS, TICK_MS);
  return uv_default_loop();
}

NAMED static void call_back_between_runs(void (*last)(void)) {
  uv_loop_t *loop = ticking_loop();
  for (int turn = 0; turn < turns; turn++) {
    uv_run(loop, UV_RUN_ONCE);
    on_turn(turn, last);
  }
}

NAMED static void clean_up_after_runs(void (*last)(void)) {
  uv_loop_t *loop = ticking_loop();
  for (int turn = 0; turn < turns; turn++)
    uv_run(loop, UV_RUN_ONCE);
  last();
  uv_stop(loop);
}

int main(int argc, char **argv) {
  // clang-format off
#define SHAPE(name) {#name, name}
  static const struct {
    const char *name;
    void (*run)(void (*last)(void));
  } SHAPES[] = {
      SHAPE(serve_then_clean_up), SHAPE(call_back_after_a_helper), SHAPE(call_back_between_runs),
      SHAPE(clean_up_after_runs),
  };
  // clang-format on
  planted_prepare(argc, argv);
  size_t i = 0;
  while (argc == 3 && i < sizeof SHAPES / sizeof *SHAPES && strcmp(argv[1], SHAPES[i].name) != 0)
    i++;
  if (argc != 3 || i == sizeof SHAPES / sizeof *SHAPES)
    return 2;
  SHAPES[i].run(strcmp(argv[2], "hang") ? dawdle : hang);
  return 0;
}
