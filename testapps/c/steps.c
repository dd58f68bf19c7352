// The ways in which a callback can block.
#include "steps.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <netdb.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "planted.h"

static struct timespec duration_of(double ms) {
  long long ns = (long long)(ms * 1e6);
  return (struct timespec){ns / 1000000000, ns % 1000000000};
}

static void must(bool condition, const char *what) {
  if (!condition) {
    perror(what);
    exit(1);
  }
}

NAMED static void rest(double ms, const char *text) {
  (void)ms, (void)text;
}

NAMED static void spin(double ms, const char *text) {
  (void)text;
  PLANT(SPIN_UNTIL(started_ms + ms));
}

NAMED static void nap(double ms, const char *text) {
  (void)text;
  struct timespec duration = duration_of(ms);
  PLANT(nanosleep(&duration, NULL));
}

NAMED static void nap_raw(double ms, const char *text) {
  (void)text;
  struct timespec duration = duration_of(ms);
  PLANT(syscall(SYS_nanosleep, &duration, NULL));
}

NAMED static void nap_often(double ms, const char *text) {
  (void)text;
  PLANT(while (planted_now_ms() < started_ms + ms) usleep(300));
}

NAMED static void major_part(double ms) {
  SPIN_UNTIL(planted_now_ms() + ms);
}

NAMED static void minor_part(double ms) {
  SPIN_UNTIL(planted_now_ms() + ms + 0.001); // differs, so that the compiler keeps two functions
}

NAMED static void major_first(double ms, const char *text) {
  (void)text;
  PLANT((major_part(0.8 * ms), minor_part(0.2 * ms)));
}

NAMED static void major_last(double ms, const char *text) {
  (void)text;
  PLANT((minor_part(0.2 * ms), major_part(0.8 * ms)));
}

NAMED static void spin_then_nap(double ms, const char *text) {
  (void)text;
  PLANT((major_part(0.3 * ms), usleep((unsigned)(700 * ms))));
}

NAMED static void hang(double ms, const char *text) {
  (void)ms;
  for (;;)
    if (*text)
      pause();
}

NAMED static void spin_and_exit(double ms, const char *text) {
  spin(ms, text);
  exit(0);
}

NAMED static void nap_and_exec(double ms, const char *program) {
  nap(ms, "");
  execlp(program, program, NULL);
}

NAMED static void lock_file(double ms, const char *path) {
  (void)ms;
  int fd = open(path, O_RDONLY);
  PLANT(flock(fd, LOCK_EX));
  close(fd);
}

NAMED static void poll_event(double ms, const char *text) {
  (void)text;
  struct pollfd polled = {eventfd(0, 0), POLLIN, 0};
  PLANT(poll(&polled, 1, (int)ms));
  close(polled.fd);
}

NAMED static void spin_on_socket(double ms, const char *text) {
  (void)text;
  char byte;
  int pair[2];
  socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, pair);
  PLANT(while (planted_now_ms() < started_ms + ms) must(read(pair[0], &byte, 1) < 0, "read"));
}

NAMED static void sync_log(double ms, const char *path) {
  (void)ms;
  static int fd = -1;
  if (fd < 0)
    fd = open(path, O_WRONLY | O_CREAT | O_APPEND, 0600);
  must(write(fd, "line\n", 5) == 5, "write");
  PLANT(fsync(fd));
}

NAMED static void read_file(double ms, const char *path) {
  static char buffer[1 << 20];
  int fd = open(path, O_RDONLY);
  PLANT(while (planted_now_ms() < started_ms + ms) must(pread(fd, buffer, sizeof buffer, 0) > 0, "pread"));
  close(fd);
}

NAMED static void open_fifo(double ms, const char *path) {
  (void)ms;
  PLANT(close(open(path, O_RDONLY)));
}

NAMED static void look_up(double ms, const char *host) {
  (void)ms;
  struct addrinfo *found = NULL;
  PLANT(must(getaddrinfo(host, NULL, NULL, &found) == EAI_NONAME, "the mock of getaddrinfo"));
}

NAMED static void run_shell(double ms, const char *command) {
  (void)ms;
  PLANT(must(system(command) == 0, "system"));
}

NAMED static void read_child(double ms, const char *command) {
  (void)ms;
  FILE *output = popen(command, "r");
  PLANT(fgetc(output));
  pclose(output);
}

// The server accepts, and never answers.
static int connect_with_timeout(double ms, const char *port) {
  struct sockaddr_in address = {AF_INET, htons((uint16_t)strtol(port, NULL, 10)), {htonl(INADDR_LOOPBACK)}, {0}};
  int fd = socket(AF_INET, SOCK_STREAM, 0);
  must(connect(fd, (struct sockaddr *)&address, sizeof address) == 0, "connect");
  struct timeval timeout = {0, (long)(ms * 1000)};
  setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
  return fd;
}

NAMED static void receive(double ms, const char *port) {
  char byte;
  int fd = connect_with_timeout(ms, port);
  PLANT(recv(fd, &byte, 1, 0));
  close(fd);
}

NAMED static void receive_by_stdio(double ms, const char *port) {
  FILE *stream = fdopen(connect_with_timeout(ms, port), "r");
  PLANT(fgetc(stream));
  fclose(stream);
}

NAMED static void poll_socket(double ms, const char *port) {
  struct pollfd polled = {connect_with_timeout(ms, port), POLLIN, 0};
  PLANT(poll(&polled, 1, (int)ms));
  close(polled.fd);
}

NAMED static void close_lingering(double ms, const char *port) {
  static char unread[1 << 16];
  int fd = connect_with_timeout(0, port);
  fcntl(fd, F_SETFL, O_NONBLOCK);
  setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){true, (int)ms / 1000}, sizeof(struct linger));
  while (write(fd, unread, sizeof unread) > 0) {
  }
  PLANT(close(fd));
}

NAMED static void nest_epoll(double ms, const char *text) {
  (void)text;
  struct epoll_event event;
  int fd = epoll_create1(0);
  PLANT(while (planted_now_ms() < started_ms + ms) epoll_wait(fd, &event, 1, 1));
  close(fd);
}

NAMED static void flood_stderr(double ms, const char *text) {
  (void)ms, (void)text;
  static char flood[1 << 20];
  PLANT(must(write(STDERR_FILENO, flood, sizeof flood) == sizeof flood, "write"));
}

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
static _Atomic bool is_held;

static void *hold_mutex(void *ms) {
  pthread_mutex_lock(&mutex);
  is_held = true;
  usleep((unsigned)(*(double *)ms * 1000));
  pthread_mutex_unlock(&mutex);
  return NULL;
}

NAMED static void take_lock(double ms, const char *text) {
  (void)text;
  pthread_t holder;
  pthread_create(&holder, NULL, hold_mutex, &ms);
  while (!is_held)
    sched_yield();
  PLANT(pthread_mutex_lock(&mutex));
  pthread_mutex_unlock(&mutex);
  pthread_join(holder, NULL);
}

NAMED static void await_condition(double ms, const char *text) {
  (void)text;
  struct timespec deadline = duration_of(planted_now_ms() + ms);
  pthread_mutex_lock(&mutex);
  PLANT(pthread_cond_clockwait(&never, &mutex, CLOCK_MONOTONIC, &deadline));
  pthread_mutex_unlock(&mutex);
}

// The file must be on a disk, and large enough to take a while.
NAMED static void touch_cold_pages(double ms, const char *path) {
  int fd = open(path, O_RDONLY);
  size_t size = (size_t)lseek(fd, 0, SEEK_END);
  posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
  volatile char *pages = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);
  madvise((void *)pages, size, MADV_RANDOM);
  PLANT(for (size_t at = 0; at < size && planted_now_ms() < started_ms + ms; at += 4096) pages[at]);
  close(fd);
}

// Whoever started the program sends SIGCONT.
NAMED static void stop_self(double ms, const char *text) {
  (void)ms, (void)text;
  PLANT(raise(SIGSTOP));
}

// Takes this much CPU time, however long that takes.
NAMED static void compute(double ms, const char *text) {
  (void)text;
  clock_t end = clock() + (clock_t)(ms * CLOCKS_PER_SEC / 1000);
  PLANT(while (clock() < end) SPIN_UNTIL(planted_now_ms() + 0.1));
}

NAMED static void nap_and_await(double ms, const char *text) {
  (void)text;
  struct timespec deadline = duration_of(planted_now_ms() + ms);
  pthread_mutex_lock(&mutex);
  PLANT((usleep((unsigned)(ms * 500)), pthread_cond_clockwait(&never, &mutex, CLOCK_MONOTONIC, &deadline)));
  pthread_mutex_unlock(&mutex);
}

// The child's first fd takes the number of the parent's loop.
NAMED static void wait_for_vfork(double ms, const char *seconds) {
  (void)ms;
  double started_ms = planted_now_ms();
  // NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork, clang-analyzer-unix.Vfork): programs do this
  pid_t child = vfork();
  if (child == 0) {
    closefrom(3);
    while (open("/dev/null", O_RDONLY) < 8) {
    }
    execlp("sleep", "sleep", seconds, NULL);
    _exit(127);
  }
  // NOLINTEND(clang-analyzer-security.insecureAPI.vfork, clang-analyzer-unix.Vfork)
  planted_note(__func__, __LINE__, (waitpid(child, NULL, 0), started_ms));
}

NAMED static void log_line(int fd) {
  must(write(fd, "x", 1) == 1, "write");
}

NAMED static void work_a_little(void) {
  for (volatile int turn = 0; turn < 20000; turn++) {
  }
}

NAMED static void work_and_log(double ms, const char *text) {
  (void)text;
  int fd = open("/dev/null", O_WRONLY);
  PLANT(while (planted_now_ms() < started_ms + ms)(work_a_little(), log_line(fd)));
  close(fd);
}

NAMED static void die(double ms, const char *text) {
  (void)ms, (void)text;
  raise(SIGTERM);
}

Step *steps_find(const char *kind, size_t length) {
  // clang-format off
#define STEP(name) {#name, name}
  static const struct {
    const char *kind;
    Step *step;
  } STEPS[] = {
      STEP(rest), STEP(spin), STEP(nap), STEP(nap_raw), STEP(nap_often), STEP(major_first), STEP(major_last),
      STEP(spin_then_nap), STEP(hang), STEP(spin_and_exit), STEP(sync_log), STEP(read_file), STEP(open_fifo),
      STEP(look_up), STEP(run_shell), STEP(read_child), STEP(receive), STEP(receive_by_stdio), STEP(poll_socket),
      STEP(nest_epoll), STEP(flood_stderr), STEP(take_lock), STEP(await_condition), STEP(touch_cold_pages),
      STEP(stop_self), STEP(compute), STEP(nap_and_await), STEP(wait_for_vfork), STEP(work_and_log), STEP(die),
      STEP(nap_and_exec), STEP(lock_file), STEP(poll_event), STEP(spin_on_socket), STEP(close_lingering),
  };
  // clang-format on
  for (size_t i = 0; i < sizeof STEPS / sizeof *STEPS; i++)
    if (strlen(STEPS[i].kind) == length && !strncmp(kind, STEPS[i].kind, length))
      return STEPS[i].step;
  fprintf(stderr, "no step is called %.*s\n", (int)length, kind);
  exit(2);
}
