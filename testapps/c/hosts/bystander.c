// `bystander CALL [handled | blocked | alone | quiet]`: the loop computes while a second thread makes one kind of call
// over and over, and a child sends the process a signal that it ignores, or handles. Prints how many calls did not end
// as they should. With `alone` there is no second thread, and the loop makes the calls itself. With `quiet` no signal
// is sent.
#include <errno.h>
#include <fcntl.h>
#include <liburing.h>
#include <netinet/in.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/sem.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../planted.h"
#include "common/system.h"

enum {
  FRAME = 256,
  LARGE = 64 << 10,
  FILE_SIZE = 4 * LARGE,
  HUGE_SIZE = 4 << 20,
  TIMEOUT_MS = 100,
  BLOCKS = 30,
  BLOCK_MS = 20
};
static const struct timespec TIMEOUT = {0, TIMEOUT_MS *NS_PER_MS};

static char pattern[LARGE]; // every stream is this, repeated
static char buffer[HUGE_SIZE];
static int fd, file, pipe_ends[2], epoll_fd, semaphores = -1;
static struct io_uring ring;
static struct io_uring_cqe *event;
static _Atomic long calls, disturbed;
static _Atomic double longest_ms;
static _Atomic bool is_done;

static void set_timeout(int option, long ms) {
  setsockopt(fd, SOL_SOCKET, option, &(struct timeval){ms / 1000, ms % 1000 * 1000}, sizeof(struct timeval));
}

static bool is_frame(long size) {
  return size == FRAME && !memcmp(buffer, pattern, FRAME);
}

static bool receive_all(void) {
  return is_frame(recv(fd, buffer, FRAME, MSG_WAITALL));
}

static bool receive_all_with_timeout(void) {
  set_timeout(SO_RCVTIMEO, 60000);
  return receive_all();
}

static bool receive_message(void) {
  return is_frame(
      recvmsg(fd, &(struct msghdr){.msg_iov = &(struct iovec){buffer, FRAME}, .msg_iovlen = 1}, MSG_WAITALL));
}

static bool read_to_low_water(void) {
  setsockopt(fd, SOL_SOCKET, SO_RCVLOWAT, &(int){FRAME}, sizeof(int));
  return is_frame(read(fd, buffer, FRAME));
}

static bool receive_by_syscall(void) {
  return is_frame(syscall(SYS_recvfrom, fd, buffer, FRAME, MSG_WAITALL, NULL, NULL));
}

static bool receive_inline(void) {
  return is_frame(SYSTEM_CALL(recvfrom, fd, buffer, FRAME, MSG_WAITALL));
}

static bool write_all(void) {
  return write(fd, pattern, LARGE) == LARGE;
}

static bool write_by_syscall(void) {
  return syscall(SYS_write, fd, pattern, LARGE) == LARGE;
}

static bool write_inline(void) {
  return SYSTEM_CALL(write, fd, pattern, LARGE) == LARGE;
}

static bool write_with_timeout(void) {
  set_timeout(SO_SNDTIMEO, 60000);
  return write_all();
}

static struct iovec parts[] = {{pattern, 1000}, {NULL, 0}, {pattern + 1000, 30000}, {pattern + 31000, LARGE - 31000}};

static bool write_parts(void) {
  return writev(fd, parts, 4) == LARGE;
}

static bool send_message(void) {
  return sendmsg(fd, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 4}, 0) == LARGE;
}

static bool send_messages(void) {
  struct mmsghdr message = {.msg_hdr = {.msg_iov = parts, .msg_iovlen = 4}};
  return sendmmsg(fd, &message, 1, 0) == 1 && message.msg_len == LARGE;
}

static bool send_file(void) {
  off_t at = 0;
  return sendfile(fd, file, &at, FILE_SIZE) == FILE_SIZE && at == FILE_SIZE;
}

static bool splice_pipe(void) {
  return write(pipe_ends[1], pattern, LARGE / 2) == LARGE / 2 &&
         splice(pipe_ends[0], NULL, fd, NULL, LARGE / 2, 0) == LARGE / 2;
}

static bool read_random(void) {
  int device = open("/dev/urandom", O_RDONLY);
  bool is_whole = read(device, buffer, HUGE_SIZE) == HUGE_SIZE && getrandom(buffer, HUGE_SIZE, 0) == HUGE_SIZE;
  close(device);
  return is_whole;
}

static void on_signal(int number) {
  (void)number;
}

// The handler leaves its frame on the stack, just where one that interrupted the next call would.
static bool receive_after_a_handler(void) {
  int ends[2];
  signal(SIGPIPE, on_signal);
  bool is_refused = pipe(ends) == 0 && close(ends[0]) == 0 && write(ends[1], "x", 1) < 0;
  bool is_whole = recv(fd, buffer, FRAME, MSG_WAITALL) == FRAME;
  close(ends[1]);
  return is_refused && is_whole;
}

static bool receive_with_send_timeout(void) {
  set_timeout(SO_SNDTIMEO, 60000);
  return receive_all();
}

static void *shut_down_soon(void *socket) {
  usleep(TIMEOUT_MS * 1000);
  shutdown(*(int *)socket, SHUT_WR);
  return NULL;
}

// That must end it with a short count, and without SIGPIPE.
static bool write_until_shut_down(int socket, int peer) {
  setsockopt(socket, SOL_SOCKET, SO_SNDBUF, &(int){4096}, sizeof(int));
  pthread_t thread;
  pthread_create(&thread, NULL, shut_down_soon, &socket);
  long written = write(socket, buffer, HUGE_SIZE);
  pthread_join(thread, NULL);
  close(socket);
  close(peer);
  return written > 0 && written < HUGE_SIZE;
}

static bool shut_down_unix(void) {
  int ends[2];
  return socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0 && write_until_shut_down(ends[0], ends[1]);
}

static bool shut_down_tcp(void) {
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
  socklen_t size = sizeof address;
  int listener = socket(AF_INET, SOCK_STREAM, 0), client = socket(AF_INET, SOCK_STREAM, 0);
  return !bind(listener, &address, size) && !listen(listener, 1) && !getsockname(listener, &address, &size) &&
         !connect(client, &address, size) && write_until_shut_down(client, listener);
}

static void *splice_for_ever(void *unused) {
  splice(fd, NULL, pipe_ends[1], NULL, 1, 0);
  return unused;
}

// Then computes, so that the recorder cannot tell from /proc what the thread is in.
static bool cancel_a_splice(void) {
  pthread_t thread;
  if (!calls &&
      (pthread_create(&thread, NULL, splice_for_ever, NULL) || pthread_cancel(thread) || pthread_join(thread, NULL)))
    return false;
  SPIN_UNTIL(planted_now_ms() + 1);
  return true;
}

static bool time_out_receiving(void) {
  set_timeout(SO_RCVTIMEO, TIMEOUT_MS);
  return recv(fd, buffer, 1, 0) < 0 && errno == EAGAIN;
}

static bool time_out_in_stdio(void) {
  set_timeout(SO_RCVTIMEO, TIMEOUT_MS);
  FILE *stream = fdopen(dup(fd), "r");
  bool has_timed_out = fgetc(stream) == EOF && errno == EAGAIN;
  fclose(stream);
  return has_timed_out;
}

static bool time_out_in_epoll(void) {
  return epoll_wait(epoll_fd, &(struct epoll_event){0}, 1, TIMEOUT_MS) == 0;
}

static bool time_out_in_epoll_pwait2(void) {
  return epoll_pwait2(epoll_fd, &(struct epoll_event){0}, 1, &TIMEOUT, NULL) == 0;
}

static bool time_out_on_signals(void) {
  sigset_t none;
  sigemptyset(&none);
  return sigtimedwait(&none, NULL, &TIMEOUT) < 0 && errno == EAGAIN;
}

static bool time_out_on_semaphore(void) {
  if (semaphores < 0)
    semaphores = semget(IPC_PRIVATE, 1, 0600);
  return semtimedop(semaphores, &(struct sembuf){.sem_op = -1}, 1, &TIMEOUT) < 0 && errno == EAGAIN;
}

static bool time_out_on_ring(void) {
  return io_uring_wait_cqe_timeout(&ring, &event, &(struct __kernel_timespec){0, TIMEOUT.tv_nsec}) == -ETIME;
}

static bool complete_on_ring(unsigned count) {
  for (size_t i = 0; i < count; i++) {
    struct io_uring_sqe *request = io_uring_get_sqe(&ring);
    io_uring_prep_recv(request, fd, buffer + i * FRAME, FRAME, MSG_WAITALL);
    request->flags = i + 1 < count ? IOSQE_IO_LINK : 0;
  }
  bool is_whole = io_uring_submit_and_wait(&ring, count) == (int)count && io_uring_cq_ready(&ring) == count;
  while (io_uring_cq_ready(&ring) < count)
    io_uring_submit_and_wait(&ring, count);
  io_uring_cq_advance(&ring, count);
  return is_whole;
}

static bool complete_one_on_ring(void) {
  return complete_on_ring(1);
}

static bool complete_two_on_ring(void) {
  return complete_on_ring(2);
}

// Each runs in a child, and returns whether the stream was in order.
static bool feed(int peer) {
  for (size_t at = 0; send(peer, pattern + at, 32, MSG_NOSIGNAL) == 32; at = (at + 32) % FRAME)
    usleep(1000);
  return true;
}

static bool drain(int peer) {
  bool is_in_order = true;
  for (long size, at = 0; (size = read(peer, buffer, 8192)) > 0; at = (at + size) % FRAME) {
    is_in_order &= !memcmp(buffer, pattern + at, (size_t)size);
    usleep(1000);
  }
  return is_in_order;
}

static bool keep_quiet(int peer) {
  return read(peer, buffer, 1) == 0;
}

typedef struct {
  const char *name;
  bool (*call)(void);
  bool (*peer)(int peer);
} Kind;

static const Kind *find_kind(const char *name) {
  // clang-format off
#define KIND(call, peer) {#call, call, peer}
  static const Kind KINDS[] = {
      KIND(receive_all, feed), KIND(receive_all_with_timeout, feed), KIND(receive_message, feed),
      KIND(read_to_low_water, feed), KIND(receive_by_syscall, feed), KIND(receive_inline, feed),
      KIND(write_all, drain), KIND(write_with_timeout, drain), KIND(write_parts, drain), KIND(send_message, drain),
      KIND(write_by_syscall, drain), KIND(write_inline, drain),
      KIND(receive_after_a_handler, feed), KIND(receive_with_send_timeout, feed), KIND(shut_down_unix, keep_quiet),
      KIND(shut_down_tcp, keep_quiet), KIND(cancel_a_splice, keep_quiet),
      KIND(send_messages, drain), KIND(send_file, drain), KIND(splice_pipe, drain), KIND(read_random, keep_quiet),
      KIND(time_out_receiving, keep_quiet), KIND(time_out_in_stdio, keep_quiet), KIND(time_out_in_epoll, keep_quiet),
      KIND(time_out_in_epoll_pwait2, keep_quiet), KIND(time_out_on_signals, keep_quiet),
      KIND(time_out_on_semaphore, keep_quiet), KIND(time_out_on_ring, keep_quiet),
      KIND(complete_one_on_ring, feed), KIND(complete_two_on_ring, feed),
  };
  // clang-format on
  for (size_t i = 0; i < sizeof KINDS / sizeof *KINDS; i++)
    if (!strcmp(name, KINDS[i].name))
      return &KINDS[i];
  exit(2);
}

static void make_call(const Kind *kind) {
  double start_ms = planted_now_ms();
  bool is_right = kind->call();
  double ms = planted_now_ms() - start_ms;
  // A socket's timeout may end a tick early.
  disturbed += !is_right || (strstr(kind->name, "time_out") && ms < TIMEOUT_MS - 10);
  longest_ms = ms > longest_ms ? ms : longest_ms;
  calls++;
}

static void *make_calls(void *argument) {
  const Kind *kind = argument;
  if (strstr(kind->name, "_ring") && io_uring_queue_init(4, &ring, 0) < 0)
    exit(77);
  while (!is_done)
    make_call(kind);
  return NULL;
}

// The peer is slow to begin, so that the first samples find the second thread asleep in its call.
static pid_t start_peer(const Kind *kind) {
  int ends[2];
  socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
  setsockopt(ends[0], SOL_SOCKET, SO_SNDBUF, &(int){4096}, sizeof(int));
  pid_t peer = fork();
  close(ends[!!peer]);
  if (!peer)
    _exit(usleep(200000) || !kind->peer(ends[1]));
  fd = ends[0];
  return peer;
}

static void start_signals(int number) {
  pid_t parent = getpid();
  if (fork())
    return;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  close(fd);
  while (getppid() == parent && kill(parent, number) == 0)
    usleep(200);
  _exit(0);
}

static pthread_t start_thread(const Kind *kind, bool blocks_signals) {
  sigset_t blocked;
  (blocks_signals ? sigfillset : sigemptyset)(&blocked);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setsigmask_np(&attributes, &blocked);
  pthread_t thread;
  pthread_create(&thread, &attributes, make_calls, (void *)kind);
  return thread;
}

NAMED static void compute(void) {
  SPIN_UNTIL(planted_now_ms() + BLOCK_MS);
}

int main(int argc, char **argv) {
  const Kind *kind = find_kind(argc > 1 ? argv[1] : "");
  const char *how = argc > 2 ? argv[2] : "";
  for (size_t i = 0; i < LARGE; i++)
    pattern[i] = (char)i;
  file = memfd_create("pattern", 0);
  while (lseek(file, 0, SEEK_CUR) < FILE_SIZE && write(file, pattern, LARGE) == LARGE) {
  }
  if (pipe(pipe_ends) < 0)
    return 1;
  pid_t peer = start_peer(kind);
  // While a handler blocks its signal, the kernel gives the next one to another thread.
  bool handles = !strcmp(how, "handled") || !strcmp(how, "blocked");
  if (handles)
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_NODEFER | SA_RESTART}, NULL);
  int loop = epoll_create1(0);
  epoll_fd = epoll_create1(0);
  bool is_alone = !strcmp(how, "alone");
  pthread_t thread = is_alone ? 0 : start_thread(kind, !strcmp(how, "blocked"));
  usleep(20000);
  if (strcmp(how, "quiet") != 0)
    start_signals(handles ? SIGUSR1 : SIGWINCH);
  for (int i = 0; i < BLOCKS; i++) {
    epoll_wait(loop, &(struct epoll_event){0}, 1, 0);
    if (is_alone)
      make_call(kind);
    compute();
  }
  epoll_wait(loop, &(struct epoll_event){0}, 1, 0);
  close(loop);
  is_done = true;
  if (!is_alone)
    pthread_join(thread, NULL);
  semctl(semaphores, 0, IPC_RMID);
  shutdown(fd, SHUT_RDWR);
  int status = 0;
  waitpid(peer, &status, 0);
  printf("truth {\"calls\": %ld, \"disturbed\": %ld, \"longest_ms\": %.1f, \"is_in_order\": %s}\n", calls, disturbed,
         longest_ms, status ? "false" : "true");
  return 0;
}
