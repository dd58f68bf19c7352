// EVENT_NOEPOLL and EVENT_NOPOLL choose the other backends.
#include <event2/event.h>

#include "../planted.h"

static void on_tick(evutil_socket_t fd, short events, void *base) {
  (void)fd, (void)events;
  if (!planted_tick())
    event_base_loopexit(base, NULL);
}

int main(int argc, char **argv) {
  planted_prepare(argc, argv);
  struct event_base *base = event_base_new();
  event_add(event_new(base, -1, EV_PERSIST, on_tick, base), &(struct timeval){0, TICK_MS * 1000L});
  return event_base_dispatch(base);
}
