// Loops that are easy to misjudge, and threads that only look like loops. SHAPE names one.
#include <arpa/inet.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "../planted.h"

enum { SLOW_MS = 150, SOURCES = 400 };

static int wait_on(int epoll_fd, int timeout_ms) {
  struct epoll_event event;
  return epoll_wait(epoll_fd, &event, 1, timeout_ms);
}

NAMED static void run_loop(int epoll_fd) {
  do
    wait_on(epoll_fd, TICK_MS);
  while (planted_tick());
}

static void *run_own_loop(void *unused) {
  run_loop(epoll_create1(0));
  return unused;
}

NAMED static void dawdle(void) {
  clock_t end = clock() + SLOW_MS * (CLOCKS_PER_SEC / 1000);
  PLANT(while (clock() < end) SPIN_UNTIL(planted_now_ms() + 0.1));
}

static void slow_start(void) {
  int epoll_fd = epoll_create1(0);
  dawdle();
  run_loop(epoll_fd);
}

static void slow_exit(void) {
  run_own_loop(NULL);
  dawdle();
}

static void slow_exit_after_close(void) {
  int epoll_fd = epoll_create1(0);
  do
    wait_on(epoll_fd, TICK_MS);
  while (planted_tick());
  close(epoll_fd);
  dawdle();
}

static void zero_timeout(void) {
  int epoll_fd = epoll_create1(0);
  do
    for (double end_ms = planted_now_ms() + TICK_MS; planted_now_ms() < end_ms;)
      wait_on(epoll_fd, 0);
  while (planted_tick());
}

NAMED static void run_setup_loop(void) {
  int epoll_fd = epoll_create1(0);
  for (int i = 0; i < 5; i++)
    wait_on(epoll_fd, TICK_MS);
}

static void abandoned_loop(void) {
  run_setup_loop();
  run_own_loop(NULL);
}

static void helper_epoll(void) {
  int epoll_fd = epoll_create1(0);
  int helper_fd = epoll_create1(0);
  do {
    wait_on(epoll_fd, 6 * TICK_MS);
    wait_on(helper_fd, 0);
    wait_on(helper_fd, 0);
  } while (planted_tick());
}

static void *poll_as_a_client(void *unused) {
  int pair[2];
  socketpair(AF_UNIX, SOCK_STREAM, 0, pair);
  for (;;) {
    poll(&(struct pollfd){pair[0], POLLIN, 0}, 1, 1);
    usleep(40000);
  }
  return unused;
}

static void client_thread(void) {
  pthread_t client;
  pthread_create(&client, NULL, poll_as_a_client, NULL);
  run_own_loop(NULL);
}

static void in_thread(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, run_own_loop, NULL);
  pthread_join(thread, NULL);
}

static void in_fork(void) {
  int epoll_fd = epoll_create1(0);
  wait_on(epoll_fd, TICK_MS);
  pid_t worker = fork();
  if (worker == 0)
    run_own_loop(NULL);
  while (worker && waitpid(worker, NULL, WNOHANG) == 0)
    wait_on(epoll_fd, TICK_MS);
}

static void in_daemon(void) {
  if (daemon(1, 1) == 0 && usleep(100000) == 0)
    run_own_loop(NULL);
}

// No fd in its set marks it as a loop.
static void bare_poll(void) {
  pthread_setname_np(pthread_self(), "ticker");
  do
    poll(NULL, 0, TICK_MS);
  while (planted_tick());
}

NAMED static void serve_one(int fd) {
  char byte;
  if (read(fd, &byte, 1) == 1)
    SPIN_UNTIL(planted_now_ms() + 0.4);
}

static void saturated(void) {
  int epoll_fd = epoll_create1(0);
  int senders[SOURCES];
  for (int i = 0; i < SOURCES; i++) {
    int pair[2];
    socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, pair);
    epoll_ctl(epoll_fd, EPOLL_CTL_ADD, pair[0], &(struct epoll_event){EPOLLIN, {.fd = pair[0]}});
    senders[i] = pair[1];
  }
  run_loop(epoll_fd);
  for (int i = 0; i < SOURCES; i++)
    send(senders[i], "", 1, 0);
  struct epoll_event events[SOURCES];
  int count = epoll_wait(epoll_fd, events, SOURCES, -1);
  PLANT(for (int i = 0; i < count; i++) serve_one(events[i].data.fd));
  wait_on(epoll_fd, TICK_MS);
}

NAMED static int loop_wait(int epoll_fd) {
  return wait_on(epoll_fd, TICK_MS) + 1;
}

static void wrapped_wait(void) {
  int epoll_fd = epoll_create1(0);
  do
    loop_wait(epoll_fd);
  while (planted_tick());
}

// The fd that marks it as a loop is closed early on.
static void closed_listener(void) {
  struct pollfd polled = {eventfd(0, 0), POLLIN, 0};
  for (int turn = 0; poll(&polled, 1, TICK_MS) >= 0 && planted_tick(); turn++) {
    if (turn == 3 && close(polled.fd) == 0)
      polled.fd = -1;
  }
}

static void *run_given_loop(void *epoll_fd) {
  run_loop(*(int *)epoll_fd);
  return NULL;
}

static void made_by_another_thread(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, run_given_loop, &(int){epoll_create1(0)});
  pthread_join(thread, NULL);
}

// It leaves its listener out of the set for a while, in a call of its own, as a compiler may have it do.
static void full_server(void) {
  int pair[2];
  socketpair(AF_UNIX, SOCK_STREAM, 0, pair);
  struct pollfd polled[] = {{pair[0], POLLIN, 0}, {eventfd(0, 0), POLLIN, 0}};
  for (int turn = 0; turn < 2 * SLOW_MS / TICK_MS; turn++) {
    if (turn > 3 && turn < SLOW_MS / TICK_MS)
      ppoll(polled, 1, &(struct timespec){0, TICK_MS * 1000000L}, NULL);
    else
      poll(polled, 2, TICK_MS);
  }
  while (planted_tick())
    poll(polled, 2, TICK_MS);
}

NAMED static void relay(void) {
  do
    poll(&(struct pollfd){STDERR_FILENO, POLLPRI, 0}, 1, TICK_MS);
  while (planted_tick());
}

static void accept_then_relay(void) {
  struct pollfd polled = {eventfd(0, 0), POLLIN, 0};
  poll(&polled, 1, TICK_MS);
  close(polled.fd);
  poll(NULL, 0, 1);
  relay();
  exit(0);
}

static void udp_server(void) {
  struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {0}};
  struct pollfd polled = {socket(AF_INET, SOCK_DGRAM, 0), POLLIN, 0};
  uint16_t port = 20000;
  do
    address.sin_port = htons(port++);
  while (bind(polled.fd, (struct sockaddr *)&address, sizeof address) < 0);
  do
    poll(&polled, 1, TICK_MS);
  while (planted_tick());
}

static void *do_jobs(void *unused) {
  struct pollfd polled = {eventfd(1, 0), POLLIN, 0};
  while (poll(&polled, 1, -1) > 0)
    usleep(40000);
  return unused;
}

static void job_thread(void) {
  pthread_t worker;
  pthread_create(&worker, NULL, do_jobs, NULL);
  run_own_loop(NULL);
}

static void *follow(void *epoll_fd) {
  static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
  for (;;) {
    pthread_mutex_lock(&turn);
    wait_on(*(int *)epoll_fd, 60);
    pthread_mutex_unlock(&turn);
    usleep(100);
  }
  return NULL;
}

static void leader_and_followers(void) {
  static int epoll_fd;
  epoll_fd = epoll_create1(0);
  pthread_t thread;
  for (int i = 0; i < 3; i++)
    pthread_create(&thread, NULL, follow, &epoll_fd);
  run_own_loop(NULL);
}

int main(int argc, char **argv) {
  // clang-format off
#define SHAPE(name) {#name, name}
  static const struct {
    const char *name;
    void (*start)(void);
  } SHAPES[] = {
      SHAPE(slow_start), SHAPE(slow_exit), SHAPE(slow_exit_after_close), SHAPE(zero_timeout), SHAPE(abandoned_loop),
      SHAPE(helper_epoll), SHAPE(client_thread), SHAPE(in_thread), SHAPE(in_fork), SHAPE(in_daemon), SHAPE(bare_poll),
      SHAPE(saturated), SHAPE(wrapped_wait), SHAPE(closed_listener), SHAPE(made_by_another_thread),
      SHAPE(full_server), SHAPE(udp_server), SHAPE(job_thread), SHAPE(leader_and_followers), SHAPE(accept_then_relay),
  };
  // clang-format on
  planted_prepare(argc, argv);
  const char *wanted = getenv("SHAPE");
  for (size_t i = 0; wanted && i < sizeof SHAPES / sizeof *SHAPES; i++) {
    if (!strcmp(wanted, SHAPES[i].name)) {
      SHAPES[i].start();
      return 0;
    }
  }
  return 2;
}
