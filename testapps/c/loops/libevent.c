// EVENT_NOEPOLL and EVENT_NOPOLL choose the other backends.
#include <event2/event.h>

#include "../planted.h"

static void on_tick(evutil_socket_t fd, short events, void *base) {
  (void)fd, (void)events;
  if (!planted_tick())
    event_base_loopexit(base, NULL);
}

static void on_crowd(evutil_socket_t fd, short events, void *unused) {
  (void)fd, (void)events, (void)unused;
  planted_work();
}

static void call_crowd(evutil_socket_t fd, short events, void *base) {
  (void)fd, (void)events;
  for (int i = 0; i < planted_crowd(); i++)
    event_base_once(base, -1, EV_TIMEOUT, on_crowd, NULL, NULL);
}

int main(int argc, char **argv) {
  planted_prepare(argc, argv);
  struct event_base *base = event_base_new();
  event_add(event_new(base, -1, EV_PERSIST, on_tick, base), &(struct timeval){0, TICK_MS * 1000L});
  event_base_once(base, -1, EV_TIMEOUT, call_crowd, base, &(struct timeval){0, TICK_MS * 3000L});
  return event_base_dispatch(base);
}
