// `hammer ITERATIONS`: a loop whose every iteration is a block of about a millisecond, in which it mixes computing with
// every kind of wait, while real signals reach it and ignored ones reach the process. Other threads wait beside it.
// Prints what went wrong with any call that no signal handler explains.
#include <errno.h>
#include <fcntl.h>
#include <liburing.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include "../planted.h"

enum { LARGE = 256 << 10, BRIEF_NS = 100000 };

static _Atomic long calls, interrupted, cut_short, signals_sent, signals_handled, signals_out_of_order, swallowed;
static _Atomic bool is_done;
static __thread volatile sig_atomic_t handlers_run;
static _Atomic bool is_wake_pending; // a signal has been sent, and the call that it meets has not returned
static __thread char buffer[LARGE];
static pthread_t loop_thread;
static const struct timespec BRIEF = {0, BRIEF_NS};

// `expected` is negative where any result but an interruption will do.
#define CHECK(call, expected)                                                                                          \
  do {                                                                                                                 \
    int before = handlers_run;                                                                                         \
    long result = (call);                                                                                              \
    bool was_interrupted = result < 0 && errno == EINTR;                                                               \
    calls++;                                                                                                           \
    if (before == handlers_run && (was_interrupted || ((long)(expected) >= 0 && result != (expected)))) {              \
      *(was_interrupted ? &interrupted : &cut_short) += 1;                                                             \
      fprintf(stderr, "%s gave %ld\n", #call, result);                                                                 \
    }                                                                                                                  \
  } while (0)

static void on_numbered_signal(int number, siginfo_t *info, void *context) {
  (void)number, (void)context;
  handlers_run++;
  signals_out_of_order += info->si_value.sival_int != signals_handled++;
}

static void on_waking_signal(int number, siginfo_t *info, void *context) {
  (void)number, (void)info;
  if (((ucontext_t *)context)->uc_mcontext.gregs[REG_RAX] != -EINTR)
    is_wake_pending = false;
  else
    handlers_run++;
}

static void *drain(void *fd) {
  while (read((int)(long)fd, buffer, sizeof buffer) != 0)
    usleep(50);
  return NULL;
}

static void *echo(void *fd) {
  while (read((int)(long)fd, buffer, 1) == 1 && usleep(100) <= 0 && write((int)(long)fd, buffer, 1) == 1) {
  }
  return NULL;
}

static pthread_t start(void *(*work)(void *), long argument) {
  pthread_t thread;
  pthread_create(&thread, NULL, work, (void *)argument);
  return thread;
}

static int drained_pipe(void) {
  int ends[2];
  if (pipe(ends) < 0)
    abort();
  start(drain, ends[0]);
  return ends[1];
}

static int timed_socket(void *(*peer)(void *)) {
  int ends[2];
  socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
  setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){60, 0}, sizeof(struct timeval));
  if (peer)
    start(peer, ends[1]);
  return ends[0];
}

// While a transfer is open to handled signals, the loop would not be sampled at all.
static void block_handled_signals(void) {
  sigset_t handled;
  sigemptyset(&handled);
  sigaddset(&handled, SIGRTMIN);
  sigaddset(&handled, SIGUSR1);
  pthread_sigmask(SIG_BLOCK, &handled, NULL);
}

static void *write_beside(void *unused) {
  block_handled_signals();
  for (int fd = drained_pipe(); !is_done; usleep(200))
    CHECK(write(fd, buffer, LARGE), LARGE);
  return unused;
}

static void *receive_beside(void *unused) {
  for (int fd = timed_socket(NULL); !is_done;)
    CHECK(recv(fd, buffer, 1, 0), -1);
  return unused;
}

static void *poll_beside(void *unused) {
  for (int fd = epoll_create1(0); !is_done;)
    CHECK(epoll_wait(fd, &(struct epoll_event){0}, 1, 50), 0);
  return unused;
}

// A real interruption must still reach the program.
static void *be_woken_beside(void *unused) {
  for (int fd = timed_socket(NULL);;) {
    recv(fd, buffer, 1, 0);
    if (handlers_run) {
      handlers_run = 0;
      is_wake_pending = false;
    }
  }
  return unused;
}

static void *send_real_signals(void *woken) {
  for (; !is_done; usleep(700)) {
    signals_sent += pthread_sigqueue(loop_thread, SIGRTMIN, (union sigval){.sival_int = (int)signals_sent}) == 0;
    if (!is_wake_pending) {
      is_wake_pending = true;
      pthread_kill((pthread_t)woken, SIGUSR1);
    }
  }
  for (int i = 0; i < 5000 && is_wake_pending; i++)
    usleep(1000);
  swallowed = is_wake_pending;
  return NULL;
}

static void start_ignored_signals(void) {
  pid_t parent = getpid();
  if (fork())
    return;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  while (getppid() == parent && kill(parent, SIGWINCH) == 0)
    usleep(300);
  _exit(0);
}

static int wait_on_ring(struct io_uring *ring) {
  struct io_uring_cqe *event;
  int result = io_uring_wait_cqe_timeout(ring, &event, &(struct __kernel_timespec){0, BRIEF_NS});
  errno = -result;
  return result < 0 ? -1 : 0;
}

typedef struct {
  int pipe, socket, zeros, idle_epoll;
  struct io_uring ring;
  bool has_ring;
} Things;

static void do_something(Things *things, long choice) {
  sigset_t none;
  sigemptyset(&none);
  switch (choice % 12) {
  case 0:
    CHECK(nanosleep(&BRIEF, NULL), 0);
    break;
  case 1:
    CHECK(syscall(SYS_nanosleep, &BRIEF, NULL), 0);
    break;
  case 2:
    CHECK(ppoll(NULL, 0, &BRIEF, NULL), 0);
    break;
  case 3:
    CHECK(sigtimedwait(&none, NULL, &BRIEF), -1);
    break;
  case 4:
    CHECK(syscall(SYS_epoll_pwait2, things->idle_epoll, buffer, 1, &BRIEF, NULL, 8), 0);
    break;
  case 5:
    CHECK(send(things->socket, buffer, 1, 0) == 1 ? recv(things->socket, buffer, 1, 0) : -1, 1);
    break;
  case 6:
    CHECK(write(things->pipe, buffer, LARGE), LARGE);
    break;
  case 7:
    CHECK(read(things->zeros, buffer, LARGE), LARGE);
    break;
  case 8:
    CHECK(getrandom(buffer, LARGE / 8, 0), LARGE / 8);
    break;
  case 9:
    CHECK(things->has_ring ? wait_on_ring(&things->ring) : 0, -1);
    break;
  default:
    break;
  }
}

int main(int argc, char **argv) {
  long iterations = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
  sigaction(SIGRTMIN, &(struct sigaction){.sa_sigaction = on_numbered_signal, .sa_flags = SA_SIGINFO}, NULL);
  sigaction(SIGUSR1, &(struct sigaction){.sa_sigaction = on_waking_signal, .sa_flags = SA_SIGINFO}, NULL);
  loop_thread = pthread_self();
  int epoll_fd = epoll_create1(0);
  Things things = {drained_pipe(), timed_socket(echo), open("/dev/zero", O_RDONLY), .idle_epoll = epoll_create1(0)};
  things.has_ring = io_uring_queue_init(4, &things.ring, 0) == 0;
  start(write_beside, 0);
  start(receive_beside, 0);
  start(poll_beside, 0);
  pthread_t sender = start(send_real_signals, (long)start(be_woken_beside, 0));
  // Only now: pthread_create blocks every signal, and the kernel then wakes another thread even for an ignored one.
  start_ignored_signals();
  srandom(1);
  for (long i = 0; i < iterations; i++) {
    CHECK(epoll_wait(epoll_fd, &(struct epoll_event){0}, 1, 0), 0);
    for (double end_ms = planted_now_ms() + 1.1; planted_now_ms() < end_ms;) {
      SPIN_UNTIL(planted_now_ms() + (double)(random() % 200) / 1000);
      do_something(&things, random());
    }
  }
  is_done = true;
  pthread_join(sender, NULL);
  printf("truth {\"calls\": %ld, \"interrupted\": %ld, \"cut_short\": %ld, \"signals_sent\": %ld, "
         "\"signals_handled\": %ld, \"signals_out_of_order\": %ld, \"swallowed\": %ld}\n",
         calls, interrupted, cut_short, signals_sent, signals_handled, signals_out_of_order, swallowed);
  return 0;
}
