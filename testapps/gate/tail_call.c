// A libuv callback that ends in a tail call, and so leaves no frame. With an argument, another blocks in its own frame.
#include <unistd.h>
#include <uv.h>

enum { BLOCK_US = 150 * 1000 };

static void vanishing(uv_timer_t *timer) {
  (void)timer;
  usleep(BLOCK_US);
}

static void later(uv_timer_t *timer) {
  usleep(BLOCK_US);
  uv_timer_stop(timer);
}

int main(int count, char **words) {
  (void)words;
  uv_timer_t timers[2];
  for (int i = 0; i < count && i < 2; i++) {
    uv_timer_init(uv_default_loop(), &timers[i]);
    uv_timer_start(&timers[i], i ? later : vanishing, 20 + 200 * i, 0);
  }
  return uv_run(uv_default_loop(), UV_RUN_DEFAULT) != 0;
}
